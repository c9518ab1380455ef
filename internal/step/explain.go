package step

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

// Explain describes a step to the person who approves or watches it. To the step's own words it adds which machines
// are meant, and what the step costs: data that is deleted or set aside, clients that are interrupted,
// and changes made by hand that are lost. The observation is that from before the step.
//
// It has no quotation marks, since Terraform would show them escaped.
func Explain(s Step, before cluster.Observed) string {
	targets := Targets[Target](s.On())
	names := []string{targets.who(), targets.located()}
	for _, t := range targets {
		names = append(names, t.who(), Targets[Target]{t}.located())
	}
	text := s.String()
	if len(targets) > 0 {
		text = strings.NewReplacer(names...).Replace(text)
	}
	if costly, hasCosts := s.(costly); hasCosts {
		text = strings.Join(append([]string{text}, costly.costs(before)...), "; ")
	}
	return strings.ReplaceAll(text, `"`, "")
}

// IsBookkeeping reports a step that is neither listed in a plan nor counted in the progress log.
func IsBookkeeping(s Step) bool {
	record, records := s.(Record)
	_, requests := s.(RequestCertificates)
	return requests || records && record.Why == ""
}

// costly is a step that can delete or set aside data, interrupt clients, or undo what someone did by hand.
type costly interface {
	costs(before cluster.Observed) []string
}

// OnNewHost names a member whose host is still to be created.
// Its address is left out even where the configuration gives it, because Terraform plans a second time during
// the apply and demands the same text, and by then a known address looks like one that was unknown.
func OnNewHost(name string) string { return name + " (new host)" }

// located gives the targets' names, each with its address.
func (targets Targets[T]) located() string {
	all := targets.On()
	if len(all) > 1 && lists.All(all, Target.isOnNewHost) {
		return strings.Join(lists.Map(all, func(t Target) string { return t.Name }), ", ") + " (new hosts)"
	}
	return strings.Join(lists.Map(all, Target.located), ", ")
}

func (t Target) isOnNewHost() bool {
	return t.Host.IsPlaceholder() && !strings.HasPrefix(t.Host.Address, unobserved)
}

func (t Target) located() string {
	switch {
	case t.Host.Address == "": // a member that another tool runs
		return t.Name
	case t.isOnNewHost():
		return OnNewHost(t.Name)
	case t.Host.IsPlaceholder():
		return t.Name + " (present host)"
	case t.Host.ClientPort == cluster.DefaultClientPort:
		return fmt.Sprintf("%s (%s)", t.Name, t.Host.Address)
	}
	// Several members may share the machine.
	return fmt.Sprintf("%s (%s)", t.Name, t.Host.ClientAddress())
}

// dropsClients is the cost of stopping a member, if it serves.
func (t Target) dropsClients(before cluster.Observed) []string {
	if m := before.Member(t.Member); m != nil && m.ServingVoter() {
		return []string{"its clients must reconnect"}
	}
	return nil
}

// undoesEdits is the cost of starting a member, which writes its service afresh.
func (t Target) undoesEdits(before cluster.Observed) []string {
	status := before.StatusOf(t.Host)
	if status == nil || len(status.Undoing) == 0 {
		return nil
	}
	return []string{
		fmt.Sprintf("this undoes the edits on %s: it %s", t.Name, strings.Join(status.Undoing, ", ")),
	}
}

func (s Start) costs(before cluster.Observed) (costs []string) {
	for _, t := range s.On() {
		costs = append(costs, t.undoesEdits(before)...)
	}
	return costs
}

func (s Restart) costs(before cluster.Observed) []string {
	costs := slices.Concat(s.undoesEdits(before), s.dropsClients(before))
	if s.Undo != nil && len(lists.Without(s.Undo.Trust, s.Config.Trust)) > 0 {
		costs = append(costs, "it then refuses certificates of the old CA")
	}
	if s.Undo != nil && s.Undo.PasswordClients && !s.Config.PasswordClients {
		costs = append(costs, "it then refuses clients that have only a password")
	}
	return costs
}

func (s Remove) costs(before cluster.Observed) []string {
	if s.Drains {
		return []string{"its clients get time to finish their requests, and reconnect"}
	}
	return s.dropsClients(before)
}

func (s Stop) costs(before cluster.Observed) []string     { return s.dropsClients(before) }
func (s Unmount) costs(before cluster.Observed) []string  { return s.dropsClients(before) }
func (s TakeOver) costs(before cluster.Observed) []string { return s.dropsClients(before) }
func (s MoveData) costs(before cluster.Observed) []string { return s.From.dropsClients(before) }

func (Defragment) costs(cluster.Observed) []string { return []string{"its clients wait meanwhile"} }

func (Halt) costs(cluster.Observed) []string {
	return []string{"all clients are cut off until the restored cluster starts"}
}

func (s Compact) costs(cluster.Observed) []string {
	return []string{"this deletes all revisions but the last " + strconv.FormatInt(max(1, s.KeepRevisions), 10)}
}

func (s Clear) costs(before cluster.Observed) (costs []string) {
	var deleted, setAside []string
	for _, t := range s.Targets {
		switch status := cmp.Or(before.StatusOf(t.Host), &cluster.HostStatus{}); {
		case status.Data == cluster.NoData:
		case t.Erase:
			deleted = append(deleted, t.Name)
		default:
			setAside = append(setAside, t.Name)
		}
	}
	whose := func(names []string) string {
		switch {
		case len(s.Targets) == 1:
			return "its data"
		case len(names) == len(s.Targets):
			return "their data"
		}
		return "the data of " + strings.Join(names, ", ")
	}
	if len(deleted) > 0 {
		costs = append(costs, "this deletes "+whose(deleted))
	}
	backsUpThere := func(t Clearing) bool {
		status := before.StatusOf(t.Host)
		return t.Erase && status != nil && status.Backup != nil && status.Backup.Schedule.OnHosts()
	}
	if len(deleted) > 0 && slices.ContainsFunc(s.Targets, backsUpThere) {
		costs[0] += ", but not the backups there"
	}
	if len(setAside) > 0 {
		costs = append(costs, "this sets "+whose(setAside)+" aside")
	}
	return costs
}
