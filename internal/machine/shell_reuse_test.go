package machine_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/machine"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

func runTidy(t *testing.T, m machine.Machine, script, input string) (string, error) {
	output, err := m.Run(t.Context(), machine.Command{Script: script, Stdin: strings.NewReader(input), Tidy: true})
	return string(output), err
}

func checkTidyCommands(t *testing.T, m machine.Machine) {
	input := make([]byte, 4096)
	_, _ = rand.Read(input)
	input = append(input, "'\\c\\0%s\n\n"...)
	output, err := m.Run(t.Context(), machine.Command{Script: "cat", Stdin: bytes.NewBuffer(input), Tidy: true})
	if err != nil || !bytes.Equal(output, input) {
		t.Fatalf("the input came back as %d other bytes, %v", len(output), err)
	}
	// Neither unread input, nor a failure, nor a change of the environment reaches the next command.
	_, err = runTidy(t, m, "export LEFT=over; cd /tmp; echo why >&2; exit 3", "etcd-root echo unread\n")
	if exit, _ := errors.AsType[*machine.ExitError](err); exit == nil || exit.Status != 3 || exit.Stderr != "why" {
		t.Fatalf("got %v", err)
	}
	if output, err := runTidy(t, m, `cat; echo "${LEFT-}$PWD"`, ""); err != nil || output != "/\n" {
		t.Fatalf("got %q, %v", output, err)
	}
}

func TestTidyCommandsShareALogin(t *testing.T) {
	t.Parallel()
	h := testbed.NewHost(t)
	m := connect(t, configFor(h))
	login := func() string {
		session, err := runTidy(t, m, `cut -d ' ' -f 6 /proc/$$/stat`, "")
		must(t, err)
		return session
	}
	// A shell is given up when its error output lags, as it may on a busy machine.
	testbed.Eventually(t, func() error {
		if first, second := login(), login(); first != second {
			return errors.New("two commands ran in different sessions")
		}
		return nil
	})

	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		_, _ = h.Exec("until test -e /run/begun; do sleep 0.02; done")
	}()
	_, err := m.Run(ctx, machine.Command{Script: "touch /run/begun; sleep 600", Tidy: true})
	wantError(t, err, context.Canceled, "")
	checkTidyCommands(t, m)

	h.Reboot(t)
	checkTidyCommands(t, m)
}
