package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// The steps that act on machines, disks and load balancers.
const (
	// AwaitInstance waits until each target's group has an instance in service that accepts SSH.
	AwaitInstance Kind = "await-instance"
	// Standby has a group launch a successor while the old instance runs on.
	Standby Kind = "standby"
	// Terminate ends an instance, which its group then replaces unless it was in standby.
	Terminate Kind = "terminate"
	// Protect keeps instances from being terminated, stopped or scaled in.
	Protect Kind = "protect"
	// Unprotect lifts termination and stop protection.
	Unprotect Kind = "unprotect"
	// Mount attaches volumes where they are not, and mounts them.
	Mount Kind = "mount"
	// Unmount stops one member and frees its volume.
	Unmount Kind = "unmount"
	// Grow gives a file system all of its disk.
	Grow Kind = "grow"
	// Register adds targets, and waits until the load balancer sends them traffic.
	Register Kind = "register"
	// Drain takes targets out, and waits until the load balancer has let them go.
	Drain Kind = "drain"
	// Deregister takes out targets that lead to no member.
	Deregister Kind = "deregister"
)

func (s Step) cloudAction(who string) string {
	return map[Kind]string{
		AwaitInstance: "wait for a new instance for " + who,
		Standby:       "put the instance of " + who + " in standby, so that its group launches a successor",
		Terminate:     "terminate the old instance of " + who,
		Protect:       "protect the instance of " + who,
		Unprotect:     "lift the protection of the instance of " + who,
		Mount:         "mount the volume of " + who,
		Unmount:       "stop " + who + " and unmount its volume",
		Grow:          "grow the file system of " + who,
		Register:      "register " + who + " with the load balancer, and wait for the health check",
		Drain:         "drain " + who + " from the load balancer",
		Deregister:    "take former members out of the load balancer",
	}[s.Kind]
}

func (v *view) setBack(h cluster.Host) bool {
	return slices.ContainsFunc(v.ThisRun.DeferredFailures, func(s cluster.DeferredFailure) bool { return s.Host.ID == h.ID && s.Host.MachineID == h.MachineID })
}

// refuseEarlySetbacks ends a run that has no stopped members to start first.
func refuseEarlySetbacks(v *view) Decision {
	if v.founding() || v.pendingRestore() != nil || v.first((*place).nowhere) != nil {
		return refuseSetbacks(v)
	}
	return Decision{}
}

// refuseSetbacks ends a run in which a machine, a disk or AWS failed, before it changes any member because of that.
func refuseSetbacks(v *view) Decision {
	var causes []string
	for _, setback := range v.ThisRun.DeferredFailures {
		causes = append(causes, fmt.Sprintf("could not %s: %s", setback.Step, setback.Cause))
	}
	if len(causes) > 0 {
		return refuse(cluster.Unsupported, "%s", strings.Join(causes, "\n\n"))
	}
	if troubles := v.cloudTroubles(); len(troubles) > 0 {
		return refuse(cluster.Unreachable, "cannot go on without AWS:\n%s", bullets(troubles))
	}
	return Decision{}
}

func (v *view) cloudTroubles() []string {
	var troubles []string
	for _, p := range v.where(func(p *place) bool { return p.mine && p.wanted }) {
		if group := v.Group(p.Host.Group.ID); group != nil && group.Trouble != "" {
			troubles = append(troubles, fmt.Sprintf("the group of %q: %s", p.name, group.Trouble))
		} else if p.Cloud.Trouble != "" && p.Host.Instance.Protect {
			troubles = append(troubles, fmt.Sprintf("the instance of %q: %s", p.name, p.Cloud.Trouble))
		}
	}
	for _, arn := range v.settings().TargetGroups {
		if group := v.TargetGroup(arn); group != nil && group.Trouble != "" {
			troubles = append(troubles, fmt.Sprintf("the target group %s: %s", arn, group.Trouble))
		}
	}
	return troubles
}

func (v *view) cloudFindings() []cluster.Finding {
	var hazards, attachments, unhealthy, unfollowed, kept []string
	for _, p := range v.where(func(p *place) bool { return p.mine && p.wanted }) {
		if group := v.Group(p.Host.Group.ID); group != nil {
			for _, hazard := range group.Hazards {
				hazards = append(hazards, fmt.Sprintf("the group of %q: %s", p.name, hazard))
			}
		}
		if p.Cloud.ForeignAttachment {
			attachments = append(attachments, fmt.Sprintf("%q: %s on %s", p.name, p.Host.Volume.CloudID, p.Host.MachineID))
		}
		for _, group := range v.balancers() {
			if p.serving() && p.Host.HealthIn(group) == cloud.Unproven {
				unhealthy = append(unhealthy, fmt.Sprintf("%q in %s", p.name, group.ID))
			}
			if heals := p.Host.Group.FixedAddress && p.Host.Volume.CloudID != ""; heals && group.ByInstance {
				unfollowed = append(unfollowed, fmt.Sprintf("%q in %s", p.name, group.ID))
			}
		}
	}
	for _, spare := range v.spares() {
		if tenants := v.tenants(spare.Host); len(tenants) > 0 {
			kept = append(kept, fmt.Sprintf("%s of %q: %s", spare.Host.MachineID, spare.Name, strings.Join(tenants, " and ")))
		}
	}
	var findings []cluster.Finding
	add := func(summary string, lines []string, advice string) {
		if len(lines) > 0 {
			findings = append(findings, cluster.Finding{Summary: summary, Detail: advice + "\n" + bullets(lines)})
		}
	}
	add("cannot be checked with AWS", v.cloudTroubles(), "An apply starts stopped members, but changes nothing else until AWS answers:")
	add("has a group that may replace instances by itself", hazards, "Only the cluster can tell when a member may go:")
	add("has a volume that the provider did not attach", attachments, "Terraform can destroy an aws_volume_attachment without asking the etcd_host, under a running member and for all members at once. "+
		"Forget it with a removed block that has destroy = false, and leave attaching to the provider:")
	add("has members that its load balancer does not call healthy", unhealthy, "They are serving. If this lasts, check the health check and the security groups:")
	add("has a load balancer that cannot follow healing", unfollowed, "A member that heals comes back on an instance with a new ID, which only an apply registers. "+
		`Until then the balancer sends it no clients. Use a target group with target_type = "ip":`)
	add("has an old instance that is still in use", kept, "An apply terminates it once this has left:")
	return findings
}

func bullets(lines []string) string { return "  - " + strings.Join(lines, "\n  - ") }
