package command

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

const memberHelp = "which member, if the machine has several: its `NAME`, or its cluster, client port or folder"

// candidate is a member, and the words by which a person may name it.
type candidate struct{ dir, name, cluster, port string }

func (c candidate) String() string {
	return fmt.Sprintf("member %s of cluster %s, on port %s, in %s", c.name, c.cluster, c.port, c.dir)
}

func (c candidate) isCalled(word string) bool {
	return slices.Contains([]string{c.name, c.cluster, c.cluster + "/" + c.name, c.port, c.dir}, strings.TrimSuffix(word, "/"))
}

// chooseMember gives the folder of the member that a word names, or of the only one. Otherwise it asks.
func chooseMember(ctx context.Context, dirs []string, word string) (string, error) {
	all := lists.Map(dirs, func(dir string) candidate {
		m, _ := local.Open(dir) // a member whose files are damaged can still be chosen
		defer m.Close()
		port := cmp.Or(m.Started.Config.ClientPort, m.Entry().Host.ClientPort)
		return candidate{dir, cmp.Or(m.Name(), "?"), cmp.Or(m.Marker.Roster.Name, "?"), strconv.Itoa(port)}
	})
	matching := lists.Filter(all, func(c candidate) bool { return word == "" || c.isCalled(word) })
	switch {
	case len(all) == 0:
		return "", errors.New("this machine has no etcd member that terraform-provider-etcd has set up")
	case len(matching) == 0:
		return "", fmt.Errorf("no member here is called %q. This machine has:\n%s", word,
			words.Bullets(lists.Map(all, candidate.String)))
	case len(matching) == 1:
		return matching[0].dir, nil
	}
	descriptions := lists.Map(matching, candidate.String)
	if !isTerminal() {
		return "", fmt.Errorf("this machine has several members. Choose one, as in --member %s:\n%s",
			matching[0].port, words.Bullets(descriptions))
	}
	answer := ask(ctx, "This machine has several members:\n"+strings.Join(words.Numbered(descriptions), "\n")+"\nWhich one? ")
	if number, err := strconv.Atoi(answer); err == nil && number >= 1 && number <= len(matching) {
		return matching[number-1].dir, nil
	}
	if answer == "" {
		return "", errors.New("no member was chosen")
	}
	return chooseMember(ctx, dirs, answer)
}

// input is shared by all questions, since a buffer of its own would swallow the answer to the next.
var input = bufio.NewReader(os.Stdin)

func isTerminal() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// ask gives the answer without the space around it, or nothing at the end of the input or after an interrupt.
func ask(ctx context.Context, question string) string {
	fmt.Fprint(os.Stderr, question)
	answers := make(chan string, 1)
	go func() {
		answer, _ := input.ReadString('\n')
		answers <- strings.TrimSpace(answer)
	}()
	select {
	case answer := <-answers:
		return answer
	case <-ctx.Done():
		return ""
	}
}
