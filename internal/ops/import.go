package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
)

// declareTimeout bounds how long a host that has just died holds up an apply that is done.
const declareTimeout = 15 * time.Second

// Declare leaves a resource's arguments on those of its hosts that the observation reached. A failure is only logged.
func (op *Operator) Declare(ctx context.Context, observed cluster.Observed, owner cluster.Owner, arguments []byte) {
	ctx, cancel := context.WithTimeout(ctx, declareTimeout)
	defer cancel()
	s := op.begin(ctx, nil)
	defer s.Close()
	declaration := cluster.Declaration{
		UID:       observed.Roster.UID,
		Owner:     owner,
		Epoch:     observed.Roster.Epoch,
		At:        time.Now().UTC(),
		Arguments: arguments,
	}
	var writing sync.WaitGroup
	for _, h := range hostsHeldBy(observed, owner) {
		writing.Go(func() {
			if err := s.Session.Declare(ctx, h, declaration); err != nil {
				s.engine.Progress("the arguments were not left on " + h.Address + " for a later import: " + err.Error())
			}
		})
	}
	writing.Wait()
}

func hostsHeldBy(observed cluster.Observed, owner cluster.Owner) []cluster.Host {
	var hosts []cluster.Host
	for _, status := range observed.Hosts {
		if holds(status, observed.Roster.UID) &&
			slices.ContainsFunc(observed.Roster.Entries, func(e cluster.Entry) bool {
				return e.Owner == owner && e.Host.ID == status.Marker.HostID
			}) {
			hosts = append(hosts, status.Host)
		}
	}
	return hosts
}

// holds reports that the host has a member of the cluster that has not left it.
func holds(status cluster.HostStatus, uid string) bool {
	return status.Marker != nil && !status.Marker.Retired && status.Marker.Roster.UID == uid
}

// Discovery is a cluster in service, as its hosts describe it.
type Discovery struct {
	cluster.Observed
	// CAs are those that the members trust, the one that signs first.
	CAs []pki.CA
	// markers are the cluster's on the host from which it was found, by folder.
	markers map[string]cluster.Marker
}

// Discover finds a cluster with no help from Terraform's state, and changes nothing. Of the first host it needs
// the way to log in, and as DataDir a member's folder or the one above it.
func (op *Operator) Discover(ctx context.Context, first cluster.Host) (Discovery, error) {
	s := op.begin(ctx, nil)
	defer s.Close()
	markers, err := s.Markers(ctx, first)
	found := Discovery{markers: markers}
	if err != nil {
		return found, fmt.Errorf("%w\n\nAny other host of the cluster will do: "+
			"name that one, and after a comma the member, if it is a host or member that you import", err)
	}
	folder, err := found.chooseFolder(first.DataDir)
	if err != nil {
		return found, err
	}
	first.DataDir = folder
	found.Observed = s.engine.Observe(ctx, found.markers[folder].Roster.UID, []cluster.Host{first})
	err = cmp.Or(ctx.Err(), s.checkFirstHost(ctx, first, found.Observed),
		found.check(found.markers[folder].Roster.Name))
	if err != nil {
		return found, err
	}
	found.CAs, err = s.LookUpCAs(found.trust())
	return found, err
}

// chooseFolder turns to retired markers only if there are no others.
func (d *Discovery) chooseFolder(searched string) (string, error) {
	current := maps.Clone(d.markers)
	if maps.DeleteFunc(current, func(_ string, m cluster.Marker) bool { return m.Retired }); len(current) > 0 {
		d.markers = current
	}
	folders := slices.Sorted(maps.Keys(d.markers))
	if len(folders) == 0 {
		return "", fmt.Errorf("neither %s nor a folder in it has a marker. "+
			"If the member has another data_dir, add that to the ID. "+
			"A cluster that the provider did not set up is taken over with an adopt block, "+
			"and a host without a member needs no import", searched)
	}
	for _, folder := range folders {
		if d.markers[folder].Roster.UID != d.markers[folders[0]].Roster.UID {
			return "", fmt.Errorf("there are members of more than one cluster there. Add one's data_dir to the ID:%s",
				d.listFolders())
		}
	}
	return folders[0], nil
}

func (d Discovery) listFolders() string {
	var list strings.Builder
	for _, folder := range slices.Sorted(maps.Keys(d.markers)) {
		fmt.Fprintf(&list, "\n  - %s, of cluster %q", folder, d.markers[folder].Roster.Name)
	}
	return list.String()
}

func (d Discovery) check(name string) error {
	switch {
	case d.Roster.Phase == cluster.Destroyed:
		return fmt.Errorf("cluster %q has been destroyed. Its hosts are free, and need no import", name)
	case d.Roster.Exists() && !d.Roster.InService():
		return fmt.Errorf("the creation of cluster %q was never finished. "+
			"Apply without the import, which resumes it or starts again", name)
	case !slices.ContainsFunc(d.Hosts, func(status cluster.HostStatus) bool { return holds(status, d.Roster.UID) }):
		return fmt.Errorf("this host has left cluster %q, "+
			"and none that it knew of can be reached and is still a member. Name a present one", name)
	}
	return nil
}

// trust lists the CAs that issued the members' certificates, and then the others that they trust.
func (d Discovery) trust() []certs.Fingerprint {
	var issuers, trusted, all []certs.Fingerprint
	for _, status := range d.Hosts {
		if holds(status, d.Roster.UID) && status.Certificates != nil && status.Certificates.Issuer != "" {
			issuers = append(issuers, status.Certificates.Issuer)
		}
		if holds(status, d.Roster.UID) && status.Process != nil && !status.Edited {
			trusted = append(trusted, status.Process.Trust...)
		}
	}
	for _, ca := range slices.Concat(issuers, trusted) {
		if !slices.Contains(all, ca) {
			all = append(all, ca)
		}
	}
	return all
}

// Entry finds a member by its name or, without one, the member on the host from which the cluster was found.
func (d Discovery) Entry(name string) (cluster.Entry, error) {
	if name == "" && len(d.markers) > 1 {
		return cluster.Entry{}, fmt.Errorf("there are several members there. "+
			"Add a comma and one's name to the ID, or its data_dir:%s", d.listFolders())
	}
	hostID := slices.Collect(maps.Values(d.markers))[0].HostID
	var names []string
	var matches []cluster.Entry
	for _, entry := range d.Roster.Entries {
		if names = append(names, entry.Name); entry.Name == name || name == "" && entry.Host.ID == hostID {
			matches = append(matches, entry)
		}
	}
	switch {
	case len(matches) > 0: // halfway through a roll, the one that stays
		return matches[max(0, slices.IndexFunc(matches, func(e cluster.Entry) bool { return !e.Leaving }))], nil
	case name == "":
		return cluster.Entry{}, fmt.Errorf("this host has left cluster %q. It is free, and needs no import",
			d.Roster.Name)
	}
	return cluster.Entry{}, fmt.Errorf("cluster %q has no member %q, only %s", d.Roster.Name, name,
		strings.Join(slices.Compact(names), ", "))
}

// Declared returns the newest arguments that a resource left on its hosts, or nil.
func (op *Operator) Declared(ctx context.Context, d Discovery, owner cluster.Owner) []byte {
	s := op.begin(ctx, nil)
	defer s.Close()
	var newest cluster.Declaration
	for _, h := range hostsHeldBy(d.Observed, owner) {
		// The roster stands in for a declaration that cannot be had.
		found, _ := s.Declaration(ctx, h)
		if found.UID == d.Roster.UID && found.Owner == owner && found.Compare(newest) > 0 {
			newest = found
		}
	}
	return newest.Arguments
}

// KeylessMaterial stands in for the cluster's authority until a refresh or an apply brings the real one.
func (d Discovery) KeylessMaterial() (string, error) {
	if len(d.CAs) == 0 {
		return "", fmt.Errorf("no host of cluster %q that can be reached has its certificates. "+
			"Bring one back, or restore a snapshot into a new cluster", d.Roster.Name)
	}
	return pki.Keyless(d.Roster.PKI, d.CAs), nil
}

// checkFirstHost fails an import whose first login, which knew no key,
// was to a group's instance that the cluster knows by another.
func (s *operation) checkFirstHost(ctx context.Context, first cluster.Host, observed cluster.Observed) error {
	for _, status := range observed.Hosts {
		if status.Marker == nil {
			continue
		}
		for _, listed := range status.Marker.Roster.Hosts() {
			if !listed.InGroup() || listed.SSH.HostKey != "" || listed.Location() != first.Location() {
				continue
			}
			// A successor may have taken the address, and has a key of its own.
			present, _ := s.engine.Locate(ctx, listed, cluster.Roster{})
			shown, _ := s.machines.ShownKeys(first)
			if len(present) > 0 && status.Marker.Roster.Disputes(present[0].MachineID, shown) {
				return errors.New(cluster.WrongKey(present[0].MachineID) + ". Name another host of the cluster")
			}
		}
	}
	return nil
}
