package main

import (
	"cmp"
	"fmt"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/load"
)

const benchHelp = `Send load to reckon, Redis or any other RESP server, and report its rate and latency.

Each argument is a command, and together they make one op. These are shorthand:

  incr      INCR {key}, the default
  hincrby   HINCRBY {key}:fields views 1
  get       GET {key}
  mget      MGET of 50 keys

A command may hold these placeholders:

  {key}     the op's key, made from --key-pattern
  {newkey}  another key, drawn afresh; from here on it is the op's key
  {n}       that key's number
  {uuid}    that key's number, disguised as a UUID
  {slug}    that key's number, disguised as the words of a URL
  {group}   one of 997 numbers, which many keys share
  {member}  a random number below --members, one per op
  {serial}  the op's number in this run, from 0
  {id}      a text that no other op has

The keys that a run writes stay on the server. Latency runs from sending a
pipeline to its last reply. An op that gets an error reply is not counted in
the rate, and makes the exit status 1.`

func newBenchCommand() *cobra.Command {
	var (
		options load.Options
		threads int
		r       *reporter
	)
	cmd := &cobra.Command{
		Use:   "bench [COMMAND]...",
		Short: "Measure any RESP server under load",
		Long:  benchHelp,
		Example: `  reckon bench --draw hot
  reckon bench --resp 127.0.0.1:6379 --pipeline 1 mget
  reckon bench 'RK.ADD {key} 1 ID {id}' 'EXPIRE {key} 60'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if threads < 1 || threads > runtime.NumCPU() {
				return exitf(exitUsage, "threads must be from 1 to %d, not %d", runtime.NumCPU(), threads)
			}
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
			if options.Ops > 0 && !cmd.Flags().Changed("duration") {
				options.Duration = 0
			}
			options.Work = benchWork(args)
			if err := options.Check(); err != nil {
				return exitError{err, exitUsage}
			}
			return runBench(cmd, options, r)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Addr, "resp", "127.0.0.1:7379", "the server's RESP `address`")
	flags.StringVar(&options.Token, "token", "", "the `token` or password to send with AUTH")
	flags.IntVar(&options.Connections, "connections", 50, "connections to open")
	flags.IntVar(&options.Pipeline, "pipeline", 64, "ops that a connection sends at once")
	flags.IntVar(&options.Keys, "keys", 100_000, "keys to draw from")
	flags.StringVar(&options.KeyPattern, "key-pattern", "reckon-bench:{n}", "a key, with {n}, {uuid} or {slug} for its number")
	flags.StringVar((*string)(&options.Draw), "draw", string(load.Zipf), "how keys are chosen: hot, zipf, uniform or sequential")
	flags.IntVar(&options.Members, "members", 1_000_000, "values that {member} takes")
	flags.DurationVar(&options.Duration, "duration", 10*time.Second, "how long to run")
	flags.Int64Var(&options.Ops, "ops", 0, "run until this many ops are sent, with no time limit unless --duration is given")
	flags.IntVar(&threads, "threads", max(runtime.NumCPU()/2, 1), "cores that the generator may use")
	allowEnvironment(flags, "token")
	r = newReporter(cmd)
	return cmd
}

func benchWork(args []string) load.Commands {
	if len(args) == 0 {
		args = []string{"incr"}
	}
	shorthand := map[string]string{
		"incr":    "INCR {key}",
		"hincrby": "HINCRBY {key}:fields views 1",
		"get":     "GET {key}",
		"mget":    load.MGet(50)[0],
	}
	commands := make(load.Commands, len(args))
	for i, arg := range args {
		commands[i] = cmp.Or(shorthand[arg], arg)
	}
	return commands
}

func runBench(cmd *cobra.Command, options load.Options, r *reporter) error {
	result, err := load.Run(cmd.Context(), options)
	if err != nil {
		return err
	}
	facts := map[string]any{
		"ops_per_second": result.Rate(), "ops": result.Ops, "seconds": result.Elapsed.Seconds(),
		"p50_seconds": result.P50.Seconds(), "p99_seconds": result.P99.Seconds(), "errors": result.Refused,
	}
	err = r.report(cmd.OutOrStdout(), facts, "rate    %.0f ops/s\nops     %d in %s\np50     %s\np99     %s\nerrors  %d",
		result.Rate(), result.Ops, result.Elapsed.Round(time.Millisecond),
		result.P50.Round(time.Microsecond), result.P99.Round(time.Microsecond), result.Refused)
	if result.Refused > 0 {
		return fmt.Errorf("%d ops got an error reply, such as %q", result.Refused, result.Refusal)
	}
	return err
}
