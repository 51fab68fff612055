package watch

import (
	"iter"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// A Watcher follows some counts. It is for use by one goroutine.
type Watcher struct {
	hub     *Hub
	follows []follow
	// since is the last round that began before the watcher came. What that one
	// reads may be older than the first readings, and must not be shown after them.
	since uint64
	ready chan struct{}
}

type follow struct {
	topic *topic
	seen  Reading
	// due says that seen has yet to be given out.
	due bool
}

// CheckCount refuses a watch of too many counts.
func CheckCount(count int) *op.Error {
	if count > MaxPerWatcher {
		return op.Errorf(op.TooLarge, "the watch has %d keys, and the limit is %d", count, MaxPerWatcher)
	}
	return nil
}

// Watch follows the counts of some Reads that the caller has just run on the
// node. Their results are the first Changes. The caller must Close the watcher.
func (h *Hub) Watch(first []op.Op) (*Watcher, *op.Error) {
	if err := CheckCount(len(first)); err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	w := &Watcher{hub: h, follows: make([]follow, 0, len(first)), since: h.rounds, ready: make(chan struct{}, 1)}
	for i := range first {
		if err := w.follow(&first[i]); err != nil {
			w.leave()
			return nil, err
		}
	}
	w.wake()
	return w, nil
}

func (w *Watcher) follow(first *op.Op) *op.Error {
	h, target := w.hub, TargetOf(first)
	l := &h.others
	if first.Rule != nil && first.Rule.Class == config.Strong {
		l = &h.strong
	}
	t := l.topics[target]
	switch {
	case h.followed >= MaxFollowed:
		return op.Errorf(op.Full, "the server's watchers have reached their limit of %d keys between them", MaxFollowed)
	case t == nil && len(h.strong.topics)+len(h.others.topics) >= MaxDistinct:
		return op.Errorf(op.Full, "the server has reached its limit of %d different keys being watched", MaxDistinct)
	case t == nil:
		t = &topic{target: target, lane: l, watchers: map[*Watcher]struct{}{}}
		l.topics[target] = t
	}
	if _, repeated := t.watchers[w]; repeated {
		return nil
	}
	t.watchers[w], t.joined = struct{}{}, h.rounds
	w.follows = append(w.follows, follow{topic: t, seen: ReadingOf(first), due: true})
	h.followed++
	if !l.running {
		l.running = true
		go h.run(l)
	}
	return nil
}

func (w *Watcher) wake() {
	select {
	case w.ready <- struct{}{}:
	default:
	}
}

// Ready receives when there may be Changes.
func (w *Watcher) Ready() <-chan struct{} { return w.ready }

// Changes gives the latest reading of each count that differs from the one last given.
func (w *Watcher) Changes() iter.Seq2[Target, Reading] {
	return func(yield func(Target, Reading) bool) {
		w.catchUp()
		for i := range w.follows {
			if f := &w.follows[i]; f.due {
				if f.due = false; !yield(f.topic.target, f.seen) {
					return
				}
			}
		}
	}
}

func (w *Watcher) catchUp() {
	w.hub.mu.RLock()
	defer w.hub.mu.RUnlock()
	for i := range w.follows {
		if f := &w.follows[i]; f.topic.round > w.since && f.topic.latest != f.seen {
			f.seen, f.due = f.topic.latest, true
		}
	}
}

// Close gives up the watcher's share of the limits. It must be called just once.
func (w *Watcher) Close() {
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	w.leave()
}

func (w *Watcher) leave() {
	for _, f := range w.follows {
		if delete(f.topic.watchers, w); len(f.topic.watchers) == 0 {
			delete(f.topic.lane.topics, f.topic.target)
		}
	}
	w.hub.followed -= len(w.follows)
}
