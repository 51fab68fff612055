package kafka

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/reckon/reckon/internal/trust"
)

const defaultTopic = "reckon"

var (
	topicName  = regexp.MustCompile(`^[a-zA-Z0-9._-]+$`)
	parameters = []string{"sasl", "tls", "ca", "cert", "key"}
)

type address struct {
	topic   string
	options []kgo.Opt
}

// parseAddress does without url.Parse, which takes one host only and quotes
// its input, password and all, in errors.
func parseAddress(text string) (address, error) {
	rest, isURL := strings.CutPrefix(text, "kafka://")
	if !isURL && strings.ContainsAny(text, "/?@") {
		return address{}, errors.New("want HOST:PORT,… or a URL that starts with kafka://")
	}
	// Cutting at the last @ keeps even a badly escaped password out of what errors quote.
	var credentials string
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		credentials, rest = rest[:at], rest[at+1:]
	}
	rest, rawQuery, _ := strings.Cut(rest, "?")
	hosts, topic, _ := strings.Cut(rest, "/")

	brokers, err := parseBrokers(hosts)
	if err != nil {
		return address{}, err
	}
	a := address{topic: cmp.Or(topic, defaultTopic), options: []kgo.Opt{kgo.SeedBrokers(brokers...)}}
	if !topicName.MatchString(a.topic) || len(a.topic) > 249 {
		return address{}, errors.New("a topic's name is at most 249 letters, digits, dots, dashes and underscores")
	}
	query, err := parseQuery(rawQuery)
	if err != nil {
		return address{}, err
	}
	if credentials != "" || query.Has("sasl") {
		mechanism, err := parseSASL(query.Get("sasl"), credentials)
		if err != nil {
			return address{}, err
		}
		a.options = append(a.options, kgo.SASL(mechanism))
	}
	switch query.Get("tls") {
	case "true":
		config, files := &tls.Config{}, trust.Files{CA: query.Get("ca"), Cert: query.Get("cert"), Key: query.Get("key")}
		if err := files.AddTo(config); err != nil {
			return address{}, err
		}
		a.options = append(a.options, kgo.DialTLSConfig(config))
	case "", "false":
		if query.Has("ca") || query.Has("cert") || query.Has("key") {
			return address{}, errors.New("ca, cert and key need tls=true")
		}
	default:
		return address{}, errors.New("tls is true or false")
	}
	return a, nil
}

func parseBrokers(hosts string) ([]string, error) {
	brokers := strings.Split(hosts, ",")
	for i, broker := range brokers {
		brokers[i] = strings.TrimSpace(broker)
		host, port, err := net.SplitHostPort(brokers[i])
		if number, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || host == "" || number == 0 {
			return nil, fmt.Errorf("broker %d is not HOST:PORT", i+1)
		}
	}
	return brokers, nil
}

func parseQuery(raw string) (url.Values, error) {
	query, err := url.ParseQuery(raw)
	if err != nil {
		return nil, errors.New("the parameters are not NAME=VALUE&…, percent-encoded")
	}
	for name, values := range query {
		if !slices.Contains(parameters, name) {
			return nil, fmt.Errorf("unknown parameter %q; there are %s", name, strings.Join(parameters, ", "))
		}
		if len(values) > 1 || values[0] == "" {
			return nil, fmt.Errorf("parameter %q takes one value", name)
		}
	}
	return query, nil
}

func parseSASL(mechanism, credentials string) (sasl.Mechanism, error) {
	rawUser, rawPassword, _ := strings.Cut(credentials, ":")
	user, userErr := url.PathUnescape(rawUser)
	password, passwordErr := url.PathUnescape(rawPassword)
	if userErr != nil || passwordErr != nil {
		return nil, errors.New("a % in the user or password must be written %25")
	}
	if user == "" || password == "" {
		return nil, errors.New("SASL needs user:pass@ before the brokers")
	}
	switch mechanism {
	case "plain":
		return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
	case "scram-sha-256":
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism(), nil
	case "scram-sha-512":
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism(), nil
	}
	return nil, errors.New("a user needs sasl=plain, sasl=scram-sha-256 or sasl=scram-sha-512")
}
