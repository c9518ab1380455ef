package sim_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/quorumkeep/terraform-provider-etcd/internal/sim"
)

var scriptFlag = flag.String("script", "", "play this script in TestScript, and print its trace")

func play(t *testing.T, script sim.Script) (outcome sim.Outcome) {
	synctest.Test(t, func(*testing.T) { outcome = sim.Run(script) })
	return outcome
}

func parse(t *testing.T, text string) sim.Script {
	t.Helper()
	script, err := sim.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return script
}

// TestScript replays one script: go test ./internal/sim -run 'TestScript$' -v -script 'apply replace-all kill@20 apply'
func TestScript(t *testing.T) {
	text := *scriptFlag
	if text == "" {
		text = "apply replace-all kill@60+3 power-off:1@30 apply"
	}
	first, second := play(t, parse(t, text)), play(t, parse(t, text))
	if *scriptFlag != "" {
		t.Log("\n" + strings.Join(first.Trace, "\n"))
	}
	if first.Err != nil {
		t.Error(first.Err)
	}
	if !slices.Equal(first.Trace, second.Trace) {
		t.Error("two runs of one script differ")
	}
}

// TestKnownScripts plays testdata/scripts.txt: the main changes, and every fault that the simulation has found.
func TestKnownScripts(t *testing.T) {
	text, err := os.ReadFile("testdata/scripts.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		script, refused := strings.CutSuffix(line, " => refused")
		if outcome := play(t, parse(t, script)); outcome.Err != nil || outcome.Converged == refused {
			t.Errorf("%s: converged: %t, broken promises: %v", line, outcome.Converged, outcome.Err)
		}
	}
}

// TestKillAnywhere kills one apply at each of its actions in turn. The next one must finish the job, or follow a revert.
func TestKillAnywhere(t *testing.T) {
	if testing.Short() {
		t.Skip("this sweep is too long for the race detector")
	}
	for _, change := range []string{"", "apply replace", "apply scale:1", "apply version:1", "apply rotate-ca", "apply data-dir", "scale:1 apply address"} {
		for at, killed := 1, true; killed; at++ {
			for _, then := range []string{"", " revert"} {
				script := parse(t, fmt.Sprintf("%s kill@%d apply%s", change, at, then))
				outcome := play(t, script)
				if !outcome.Converged || outcome.Err != nil {
					t.Errorf("%s: converged: %t, broken promises: %v", script, outcome.Converged, outcome.Err)
				}
				killed = wasKilled(outcome)
			}
		}
	}
}

// TestMovedDataIsFoundWithoutItsMarker loses a marker while the roster may still have the member in its old data_dir.
func TestMovedDataIsFoundWithoutItsMarker(t *testing.T) {
	if testing.Short() {
		t.Skip("this sweep is too long for the race detector")
	}
	for size := 1; size <= 3; size++ {
		for at, killed := 1, true; killed; at++ {
			for victim := range 2 {
				script := parse(t, fmt.Sprintf("scale:%d apply data-dir kill@%d apply lose-marker:%d apply", size, at, victim))
				outcome := play(t, script)
				if outcome.Err != nil {
					t.Errorf("%s: broken promises: %v", script, outcome.Err)
				}
				killed = wasKilled(outcome)
			}
		}
	}
}

func wasKilled(outcome sim.Outcome) bool {
	return slices.ContainsFunc(outcome.Trace, func(line string) bool { return strings.Contains(line, "FAULT kill") })
}

// TestRandomLives plays the same lives on every run, and many more with ETCD_SOAK=1. -rapid.seed=0 draws new ones.
func TestRandomLives(t *testing.T) {
	if testing.Short() {
		t.Skip("this sweep is too long for the race detector")
	}
	defaults := map[string]string{"rapid.checks": "250", "rapid.seed": "1", "rapid.nofailfile": "true"}
	if os.Getenv("ETCD_SOAK") == "1" {
		defaults["rapid.checks"] = "10000"
	}
	flag.Visit(func(given *flag.Flag) { delete(defaults, given.Name) })
	for name, value := range defaults {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	lives, converged := 0, 0
	rapid.Check(t, func(rt *rapid.T) {
		script := life.Draw(rt, "life")
		outcome := play(t, script)
		if outcome.Err != nil {
			rt.Fatalf("%s\n\nFor the trace: go test ./internal/sim -run 'TestScript$' -v -script '%s'", outcome.Err, script)
		}
		if lives++; outcome.Converged {
			converged++
		}
	})
	if converged < lives*2/3 {
		t.Errorf("only %d of %d lives ended in a successful apply, so the rest tested little", converged, lives)
	}
}

// pick draws evenly. rapid's own draws favour the start of a list.
func pick[T any](t *rapid.T, list ...T) T {
	return list[rapid.Uint64().Draw(t, "pick")*0x9e3779b97f4a7c15>>40%uint64(len(list))]
}

func below(t *rapid.T, n int) int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return pick(t, numbers...)
}

func event(verbs ...string) *rapid.Generator[sim.Event] {
	return rapid.Custom(func(t *rapid.T) sim.Event {
		e := sim.Event{Verb: pick(t, verbs...), N: below(t, 9)}
		if strings.HasPrefix(e.Verb, "roll-back") {
			e.N += 10 * below(t, 10)
		}
		return e
	})
}

var (
	edit  = event(append(sim.Edits(), "replace", "replace-all", "revert", "revert", "rotate-ca", "version", "version")...)
	fault = event(append(sim.Faults(), "roll-back", "roll-back-boot")...)
	armed = rapid.Custom(func(t *rapid.T) sim.Event {
		e := pick(t, event("kill"), event(sim.Mishaps()...), fault).Draw(t, "fault")
		e.At, e.Later = 1+below(t, pick(t, 8, 20, 40, 100)), below(t, pick(t, 1, 1, 20))
		return e
	})
	runs = append(slices.Repeat([]string{"apply"}, 14), "apply-unpinned", "rebuild-kept", "rebuild-blank", "heal", "expire", "destroy")
	// round is some edits and faults, and then a run of Terraform with faults of its own.
	round = rapid.Custom(func(t *rapid.T) sim.Script {
		return slices.Concat(
			rapid.SliceOfN(edit, 0, 3).Draw(t, "edits"),
			rapid.SliceOfN(fault, 0, pick(t, 1, 1, 3)).Draw(t, "faults"),
			rapid.SliceOfN(armed, 0, 2).Draw(t, "armed"),
			sim.Script{{Verb: pick(t, runs...)}})
	})
	life = rapid.Custom(func(t *rapid.T) sim.Script {
		script := sim.Script{{Verb: "scale", N: pick(t, 3, 3, 3, 3, 1, 2, 4, 5)}, {Verb: "version", N: below(t, 3)}}
		if below(t, 6) < 5 {
			script = append(script, sim.Event{Verb: "apply"})
		}
		return slices.Concat(script, slices.Concat(rapid.SliceOfN(round, 1, 4).Draw(t, "rounds")...))
	})
)
