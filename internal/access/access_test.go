package access

import (
	"context"
	"errors"
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"slices"
	"testing"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

const file = `
[[rule]]
prefix = "a:"
public = true

[[token]]
name = "writer"
secret = ["w1", "w2"]
access = "write"

[[token]]
name = "shop"
secret = "s"
access = "admin"
prefixes = ["a:"]
`

func policyOf(t *testing.T, text string) Policy {
	t.Helper()
	rules, err := config.Parse("f", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return Policy{Admin: "root", Config: rules}
}

func gateOf(t *testing.T, text string) *Gate {
	t.Helper()
	gate, err := NewGate(policyOf(t, text))
	if err != nil {
		t.Fatal(err)
	}
	return gate
}

type nodeFunc func([]op.Op)

func (f nodeFunc) Do(_ context.Context, ops []op.Op) { f(ops) }

// declaredCodes counts the exported constants in the blocks of op.Code.
func declaredCodes(t *testing.T) (count int) {
	source, err := parser.ParseFile(gotoken.NewFileSet(), "../op/code.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	isCode := false
	ast.Inspect(source, func(n ast.Node) bool {
		if spec, ok := n.(*ast.ValueSpec); ok {
			if name, typed := spec.Type.(*ast.Ident); spec.Values != nil {
				isCode = typed && name.Name == "Code"
			}
			if isCode && spec.Names[0].IsExported() {
				count++
			}
		}
		return true
	})
	return count
}

func TestEveryCodeIsAllowedToSomeTokenOrKnownToBeTheServersOwn(t *testing.T) {
	own := []op.Code{op.Repost, op.Delivered, op.Cover, op.Sweep, op.Prune, op.Adopt, op.Due, op.Outbox, op.UrgentOutbox}
	gate, known := gateOf(t, file), len(own)
	for number, d := range demands {
		code := op.Code(number)
		if d.level != 0 {
			if known++; slices.Contains(own, code) || code.IsWrite() && d.level < config.WriteAccess || code.HasKey() && d.reach != byKey {
				t.Errorf("the code %d demands only %v", code, d)
			}
			continue
		}
		for _, grant := range []*Grant{gate.Identify([]byte("w1")), gate.Identify([]byte("s")), gate.Anonymous()} {
			ops := []op.Op{{Code: code, Key: []byte("a:1")}}
			grant.Do(t.Context(), nodeFunc(func([]op.Op) { t.Errorf("%q ran the code %d", grant.Name(), code) }), ops)
			if ops[0].Err == nil || !errors.Is(ops[0].Err, op.Forbidden) {
				t.Errorf("the code %d got %v", code, ops[0].Err)
			}
		}
	}
	if declared := declaredCodes(t); declared != known {
		t.Errorf("there are %d codes, and %d are classified", declared, known)
	}
}

func TestAllowedOpsOnKeysReachTheNodeAsTheyAre(t *testing.T) {
	gate, ops, calls := gateOf(t, file), []op.Op{{Code: op.Add, Key: []byte("a:1")}, {Code: op.Get, Key: []byte("a:2")}}, 0
	n := nodeFunc(func(got []op.Op) {
		if &got[0] == &ops[0] {
			calls++
		}
	})
	for _, secret := range []string{"root", "w1", "s"} {
		grant, before := gate.Identify([]byte(secret)), calls
		if allocations := testing.AllocsPerRun(9, func() { grant.Do(context.Background(), n, ops) }); allocations != 0 || calls != before+10 {
			t.Errorf("%q made %v allocations and %d calls", grant.Name(), allocations, calls-before)
		}
	}
}

func TestOnlyAlteredGrantsAreWithdrawn(t *testing.T) {
	gate := gateOf(t, file)
	first, second, anonymous := gate.Identify([]byte("w1")), gate.Identify([]byte("w2")), gate.Anonymous()
	download, cancel := first.While(t.Context())
	defer cancel()
	const rotated = "[[token]]\nname = 'writer'\nsecret = 'w2'\naccess = 'write'\n[[rule]]\nprefix = 'a:'\npublic = true\n[[rule]]\n"
	if err := gate.Replace(policyOf(t, rotated+"prefix = 'b:'")); err != nil {
		t.Fatal(err)
	}
	<-download.Done()
	if !first.IsWithdrawn() || gate.Renew(first) != nil || second.IsWithdrawn() || anonymous.IsWithdrawn() {
		t.Errorf("withdrawn: %t, %t, %t; want only the first", first.IsWithdrawn(), second.IsWithdrawn(), anonymous.IsWithdrawn())
	}
	if err := gate.Replace(policyOf(t, rotated+"prefix = 'a:private:'")); err != nil || !anonymous.IsWithdrawn() {
		t.Errorf("a private rule under a public one left the anonymous grant in force: %v", err)
	}
}
