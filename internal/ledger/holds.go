package ledger

import "github.com/reckon/reckon/internal/op"

// expireSome does one round of expiring holds, and reports whether none is overdue after it.
func (l *Ledger) expireSome() (caughtUp bool) {
	caughtUp = !l.step.CatchUp(l.now) || !l.step.Overdue(l.now)
	if l.unit.Missing() {
		l.unit.Discard()
		return false
	}
	l.unit.commit()
	return caughtUp
}

// persevere calls try until it is done. When it is not, it has either missed
// cells or found many holds overdue. It is called, after a first try, with the
// lock held, and lets go of it meanwhile.
func (l *Ledger) persevere(try func() (done bool)) (refusal *op.Error) {
	for done := false; !done && refusal == nil; {
		if l.unit.Missing() {
			refusal = l.loadUntil(func() bool { done = try(); return !l.unit.Missing() })
		} else if refusal = l.catchUp(); refusal == nil {
			done = try()
		}
	}
	return refusal
}

// catchUp expires all overdue holds. Each round goes to the store, which lets other ops in.
func (l *Ledger) catchUp() *op.Error {
	l.mu.Unlock()
	l.catchingUp.Lock()
	defer l.catchingUp.Unlock()
	l.mu.Lock()
	if l.stopped != nil {
		return l.stopped
	}
	for caughtUp := false; !caughtUp; l.reclaim() {
		round := func() bool { caughtUp = l.expireSome(); return !l.unit.Missing() }
		if round() {
			continue
		}
		if refusal := l.loadUntil(round); refusal != nil {
			return refusal
		}
	}
	return nil
}
