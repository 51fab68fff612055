package relay

import "github.com/reckon/reckon/internal/op"

// outdateListed comes before top lists are shown. Their counts are upstream's,
// so whatever is cached of their keys may be older.
func (r *Router) outdateListed(ops []op.Op) {
	rules := r.Relay.rules.Load()
	for i := range ops {
		if ops[i].Code != op.Top {
			continue
		}
		for _, entry := range ops[i].Entries() {
			if read := (op.Op{Code: op.Get, Key: entry.Name, Rule: rules.Rule(entry.Name)}); isRelayed(&read) {
				r.Relay.partitionOf(&read).outdate(entry.Name)
			} else {
				r.recent.forget([]op.Op{read})
			}
		}
	}
}

// outdate ends the freshness of a key's view, and of any that the read under way will give it.
func (p *partition) outdate(name []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	k := p.keys.hold(name)
	defer p.keys.release(k)
	if k.view != nil {
		k.view.outdated = true
	}
	if p.outbox.turn%2 == 1 {
		p.views.overtaken[string(name)] = true
	}
}
