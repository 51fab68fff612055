package clustered

import (
	"context"
	"encoding/hex"
)

// Epoch implements centre.Engine. Positions in one topic say nothing of another's.
func (e *engine) Epoch(context.Context) (string, error) {
	return hex.EncodeToString(e.instance.Topic[:]), nil
}
