package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/reckon/reckon/internal/config"
)

const variableAnnotation = "variable"

// allowEnvironment lets a RECKON_* variable stand in for each named flag. The
// variable is read after parsing and not made the default, which help would print.
func allowEnvironment(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		variable := "RECKON_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		flag := flags.Lookup(name)
		flag.Usage += " [$" + variable + "]"
		flag.Annotations = map[string][]string{variableAnnotation: {variable}}
	}
}

func readEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		for _, variable := range flag.Annotations[variableAnnotation] {
			if value := os.Getenv(variable); value != "" && !flag.Changed {
				if invalid := flag.Value.Set(value); invalid != nil {
					err = errors.Join(err, fmt.Errorf("%s: %w", variable, invalid))
				}
			}
		}
	})
	return err
}

// operandsLast moves the operands behind a "--", so that a negative number among them is not taken for a flag.
func operandsLast(flags *pflag.FlagSet, args []string) []string {
	var options, operands []string
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		switch flag := flags.Lookup(strings.TrimPrefix(arg, "--")); {
		case arg == "--":
			operands, args = append(operands, args...), nil
		case len(arg) < 2 || arg[0] != '-' || unicode.IsDigit(rune(arg[1])):
			operands = append(operands, arg)
		case flag == nil || flag.NoOptDefVal != "":
			options = append(options, arg)
		case len(args) == 0:
			return []string{arg} // lacks its value, which the parser will say
		default:
			options, args = append(options, arg, args[0]), args[1:]
		}
	}
	return append(append(options, "--"), operands...)
}

func checkToken(token string) error {
	if err := config.CheckSecret(token); err != nil {
		return exitError{err, exitUsage}
	}
	return nil
}

// A byteSize is a flag such as "512MiB" or "4GB".
type byteSize int64

func (s *byteSize) Set(text string) error {
	size, err := humanize.ParseBytes(text)
	if err != nil || size == 0 || size > math.MaxInt64 {
		return errors.New("must be a size such as 512MiB or 4GB")
	}
	*s = byteSize(size)
	return nil
}

func (s *byteSize) String() string {
	if *s == 0 {
		return ""
	}
	return humanize.IBytes(uint64(*s))
}

func (*byteSize) Type() string { return "size" }

// givenFlags returns the values of those of the named flags that were given, even if empty.
func givenFlags(flags *pflag.FlagSet, names ...string) map[string]any {
	values := map[string]any{}
	for _, name := range names {
		if flag := flags.Lookup(name); flag.Changed {
			values[name] = flag.Value.String()
		}
	}
	return values
}
