package mirror

import (
	"reflect"
	"strings"
	"testing"
)

const sampleMessage = `{"format":1,"mirror":"m","version":5,"lineage":[[2,5]],"totals":[` +
	`{"id":"7","value":9,"imported":2,"wrong_kind":true,"expired":true,"since_restore":1},{"id_base64":"/w==","value":-1}]}`

// Messages wait in queues across upgrades, so their text is a format.
func TestAMessageKeepsItsFormat(t *testing.T) {
	m, err := decodeMessage([]byte(sampleMessage))
	if err != nil {
		t.Fatal(err)
	}
	if again, err := m.encode(); string(again) != sampleMessage || m.Totals[1].ID != "\xff" {
		t.Errorf("%+v is encoded as %s, %v", m, again, err)
	}
	if _, err := decodeMessage([]byte(`{"format":2,"totals":{}}`)); err == nil || !strings.Contains(err.Error(), "format version 2") {
		t.Errorf("a newer message gave %v", err)
	}
}

func FuzzMessage(f *testing.F) {
	f.Add([]byte(sampleMessage))
	f.Fuzz(func(t *testing.T, text []byte) {
		m, err := decodeMessage(text)
		if err != nil {
			return
		}
		if text, err = m.encode(); err != nil {
			t.Fatal(err)
		}
		again, err := decodeMessage(text)
		if err != nil || !reflect.DeepEqual(idsOf(again.Totals), idsOf(m.Totals)) || !reflect.DeepEqual(valuesOf(again.Totals), valuesOf(m.Totals)) {
			t.Errorf("%+v came back as %+v, %v", m, again, err)
		}
	})
}
