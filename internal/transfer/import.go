package transfer

import (
	"cmp"
	"context"
	"fmt"

	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/op"
)

const (
	maxBatchBytes = 256 << 10
	// batchesInFlight lets the server apply one batch while another waits for the disk or the network.
	batchesInFlight = 3
)

// A Source gives all its rows to an intake, once.
type Source func(ctx context.Context, in *Intake) error

// An Importer is the command's half of an import. Only Send is required.
type Importer struct {
	// Send has the server Apply a batch. It is called again after an error that is op.Unavailable or op.Full.
	Send            func(ctx context.Context, batch []byte) (Tally, error)
	DryRun, Replace bool
	// OnSkip is told of each thing that a source leaves out.
	OnSkip func(what, why string)
	// OnProgress is told how many rows are done. The total is 0 while they are still being read and checked.
	OnProgress func(done, total int64)
}

// A Summary is the outcome of an import, however far it got.
type Summary struct {
	Rows    int64 `json:"rows"`
	Skipped int64 `json:"skipped"`
	Tally
	// Applied says that the tally is of real changes, not of the check that comes first.
	Applied bool `json:"applied"`
	// Unit is what a Problem's Line counts: "line", "row", or nothing.
	Unit string `json:"-"`
}

// A BadRow is a fault in a source.
type BadRow struct {
	// Where is such as "line 7", or empty.
	Where, Why string
}

func (b *BadRow) Error() string {
	if b.Where == "" {
		return b.Why
	}
	return b.Where + ": " + b.Why
}

// Where names a row's place in its source, if it has one.
func (s *Summary) Where(line int64) string {
	if s.Unit == "" || line == 0 {
		return ""
	}
	return fmt.Sprintf("%s %d", s.Unit, line)
}

// An Intake checks rows and puts them aside on disk.
type Intake struct {
	importer *Importer
	summary  *Summary
	// export is set by a source that is one, before its first row.
	export *exportHead
	// unique says that a number may come only once.
	unique bool

	spool   *spool
	rivals  *rivals
	courier *courier
	batch   []byte
	rows    int
	fact    []byte
}

// Run reads and checks a whole source, against the server too, and applies it only if no row is bad.
// If the server refuses rows, the error is nil and the summary has them.
func (m *Importer) Run(ctx context.Context, source Source) (summary Summary, err error) {
	// An empty batch, sent only once, finds a wrong address or token before the source is read.
	greeting, err := batchHead{DryRun: true}.with(nil)
	if err == nil {
		_, err = m.Send(ctx, greeting)
	}
	if err != nil {
		return summary, err
	}
	in := &Intake{importer: m, summary: &summary}
	if in.spool, err = newSpool(); err != nil {
		return summary, err
	}
	defer in.spool.close()
	if in.rivals, err = newRivals(); err != nil {
		return summary, err
	}
	defer in.rivals.close()

	in.courier = m.newCourier(ctx, &summary, batchesInFlight)
	if err = source(in.courier.ctx, in); err == nil {
		err = in.flush()
	}
	// A failure to send is what stops a source, so it comes first.
	if err = cmp.Or(in.courier.wait(), err); err == nil {
		err = in.rivals.find(in.spool, &summary)
	}
	if err != nil || m.DryRun || summary.Refused > 0 {
		return summary, err
	}

	summary.Tally, summary.Applied = Tally{}, true
	inFlight := batchesInFlight
	if in.export != nil {
		inFlight = 1 // a hold must find its counters there
	}
	courier := m.newCourier(ctx, &summary, inFlight)
	err = in.spool.each(func(rows []byte) error {
		return courier.send(batchHead{Replace: m.Replace, Export: in.export}, rows)
	})
	return summary, cmp.Or(courier.wait(), err)
}

// RefuseRepeats makes it a fault for the source to give a number twice.
func (in *Intake) RefuseRepeats() { in.unique = true }

// Add takes a row, which it does not keep.
func (in *Intake) Add(row Row) error {
	o := row.op()
	if err := checkOp(&o); err != nil {
		return in.bad(row.Line, "%s", err.Detail)
	}
	if err := in.rivals.note(&row, in.unique, in.spool.size+int64(len(in.batch))); err != nil {
		return err
	}
	in.batch = appendRow(in.batch, row.Line, &o)
	in.summary.Rows++
	if in.rows++; in.rows < MaxBatchRows && len(in.batch) < maxBatchBytes {
		return nil
	}
	return in.flush()
}

func (in *Intake) addFact(row Row, f count.Fact) error {
	in.fact = f.Append(in.fact[:0])
	row.Name, row.Fact = f.Name, in.fact
	return in.Add(row)
}

// Skip records something that the source holds and an import cannot take.
func (in *Intake) Skip(what, why string) { in.SkipMany(1, what, why) }

// SkipMany is Skip for several things with one description.
func (in *Intake) SkipMany(things int64, what, why string) {
	if in.summary.Skipped += things; things > 0 && in.importer.OnSkip != nil {
		in.importer.OnSkip(what, why)
	}
}

func (in *Intake) bad(line int64, format string, args ...any) error {
	return &BadRow{Where: in.summary.Where(line), Why: fmt.Sprintf(format, args...)}
}

func (in *Intake) flush() error {
	rows := in.batch
	if in.batch, in.rows = in.batch[:0], 0; len(rows) == 0 {
		return nil
	}
	if len(rows) > op.MaxRequestBytes-maxBatchBytes {
		return &BadRow{Why: fmt.Sprintf("a hold is too large for a request of %d bytes", op.MaxRequestBytes)}
	}
	if err := in.spool.add(rows); err != nil {
		return err
	}
	return in.courier.send(batchHead{DryRun: true, Replace: in.importer.Replace, Export: in.export}, rows)
}
