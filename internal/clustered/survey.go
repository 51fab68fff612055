package clustered

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/receive"
	"github.com/reckon/reckon/internal/redis"
	"github.com/reckon/reckon/internal/store/sql"
)

const (
	surveyInterval = 2 * time.Second
	// shownSetAside is how many of each partition's writes that were set aside a status shows.
	shownSetAside = 20
)

// A survey is what the three servers say of the cluster. What one of them
// cannot say just now stays as it was in the survey before.
type survey struct {
	node.ClusterStatus
	keys int64
	// The offsets that each partition has reached in the log, in Redis and in SQL.
	logged, published, stored []int64
}

func (e *engine) startSurveys(ctx context.Context) {
	partitions := e.instance.Partitions
	e.seen.Store(&survey{
		ClusterStatus: node.ClusterStatus{ID: e.instance.ID, Process: e.name, Partitions: make([]node.PartitionStatus, partitions)},
		logged:        make([]int64, partitions), published: make([]int64, partitions), stored: make([]int64, partitions),
	})
	e.survey(ctx)
	e.upkeep.Every(surveyInterval, "survey the cluster", func(ctx context.Context) (time.Duration, error) {
		e.survey(ctx)
		return surveyInterval, nil
	})
}

func (e *engine) survey(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, surveyInterval)
	defer cancel()
	s := *e.seen.Load()
	s.Seen, s.Partitions = time.Now().UTC(), append([]node.PartitionStatus(nil), s.Partitions...)
	var asking sync.WaitGroup
	ask := func(server *node.ServerStatus, question func(context.Context, *survey) error) {
		asking.Go(func() {
			server.Problem = ""
			if err := question(ctx, &s); err != nil {
				server.Problem = err.Error()
			}
		})
	}
	ask(&s.Kafka, e.askKafka)
	ask(&s.Redis, e.askRedis)
	ask(&s.SQL, e.askSQL)
	asking.Wait()
	for i := range s.Partitions {
		// A live hash that its worker cannot reach stands still, and only the checkpoint shows that.
		e.tiers.partitions[i].raiseTo(s.stored[i])
		p := &s.Partitions[i]
		p.Unstored = max(s.logged[i]-s.stored[i], 0)
		p.Lag = min(max(s.logged[i]-s.published[i], 0), p.Unstored)
	}
	e.seen.Store(&s)
}

func (e *engine) askKafka(ctx context.Context, s *survey) error {
	if !e.relaying {
		return nil
	}
	ends, err := e.log.Ends(ctx)
	if err != nil {
		return err
	}
	s.logged = ends
	owners, err := e.log.Owners(ctx)
	if err != nil {
		return err
	}
	for i := range s.Partitions {
		s.Partitions[i].Owner = owners[i]
	}
	risks, err := e.log.Durability(ctx)
	if err == nil {
		s.Kafka.Risks = risks
	}
	return err
}

func (e *engine) askRedis(ctx context.Context, s *survey) error {
	s.published = make([]int64, len(s.Partitions))
	for i := 0; e.relaying && i < len(s.published); i++ {
		found, err := e.cache.Read(ctx, i, cell.Query{})
		if err != nil && !errors.Is(err, redis.ErrMissing) {
			return err
		}
		if found.Head.Rules == e.instance.RulesVersion {
			s.published[i] = found.Head.Position
		}
	}
	return nil
}

func (e *engine) askSQL(ctx context.Context, s *survey) error {
	query := cell.Query{Names: [][]byte{count.KeyCountName()}, Spans: []cell.Span{receive.SetAsideSpan()}}
	stored, keys, setAside := make([]int64, len(s.Partitions)), int64(0), []node.SetAside(nil)
	for _, space := range e.spaces() {
		head, found, err := e.db.Read(ctx, space, query)
		if err != nil {
			return err
		}
		if keys += count.KeyCountIn(found.Values[0]); space == sql.Strong {
			continue
		}
		notes, p := found.Pages[0].Cells, &s.Partitions[space]
		stored[space], p.Checkpoint, p.SetAside = head.Position.Offset, head.WrittenAt.UTC(), int64(len(notes))
		for _, note := range notes[:min(len(notes), shownSetAside)] {
			setAside = append(setAside, receive.SummariseSetAside(int(space), count.NoteIn(note.Value)))
		}
	}
	s.stored, s.keys, s.SetAside = stored, keys, setAside
	processes, err := e.processes(ctx)
	if err != nil {
		return err
	}
	s.Processes = processes
	risks, err := e.db.Durability(ctx)
	if err == nil {
		s.SQL.Risks = risks
	}
	return err
}
