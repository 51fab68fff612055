package config

import (
	"errors"
	"fmt"

	"github.com/pelletier/go-toml/v2"
)

// FromStruct checks settings given in Go, as a struct with toml tags, exactly
// as it would those of a file.
func FromStruct(name string, settings any) (*Config, error) {
	text, err := toml.Marshal(settings)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	config, err := Parse(name, text)
	if cause := errors.Unwrap(err); cause != nil {
		return nil, fmt.Errorf("%s: %w", name, cause) // the caller has no lines
	}
	return config, err
}
