package ops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// declareTimeout bounds how long a host that has just died holds up an apply that is done.
const declareTimeout = 15 * time.Second

// Declare leaves a resource's arguments on those of its hosts that the observation reached. A failure is only logged.
func (a *App) Declare(ctx context.Context, observed cluster.Observed, owner cluster.Owner, arguments []byte) {
	ctx, cancel := context.WithTimeout(ctx, declareTimeout)
	defer cancel()
	s := a.begin(ctx, nil)
	defer s.end()
	declaration := cluster.Declaration{UID: observed.Roster.UID, Owner: owner, Epoch: observed.Roster.Epoch, At: time.Now().UTC(), Arguments: arguments}
	var writing sync.WaitGroup
	for _, h := range hostsHeldBy(observed, owner) {
		writing.Go(func() {
			if err := s.at(ctx, h, func(p *host.Place) error { return p.Declare(ctx, declaration) }); err != nil {
				s.engine.Progress("the arguments were not left on " + h.Address + " for a later import: " + err.Error())
			}
		})
	}
	writing.Wait()
}

func hostsHeldBy(observed cluster.Observed, owner cluster.Owner) []cluster.Host {
	var hosts []cluster.Host
	for _, status := range observed.Hosts {
		if holds(status, observed.Roster) && slices.ContainsFunc(observed.Roster.Entries, func(e cluster.Entry) bool {
			return e.Owner == owner && e.Host.ID == status.Marker.HostID
		}) {
			hosts = append(hosts, status.Host)
		}
	}
	return hosts
}

func holds(status cluster.HostStatus, roster cluster.Roster) bool {
	return status.Marker != nil && !status.Marker.Retired && status.Marker.Roster.UID == roster.UID
}

// Discovery is a cluster in service, as its hosts describe it.
type Discovery struct {
	cluster.Observed
	// CAs are those that the members trust, the one that signs first.
	CAs []pki.CA
	// markers are the cluster's at the place from which it was found, by folder.
	markers map[string]cluster.Marker
}

// Discover finds a cluster with no help from Terraform's state, and changes nothing. Of the lead it needs
// the way to log in, and as DataDir a member's folder or the one above it.
func (a *App) Discover(ctx context.Context, lead cluster.Host) (Discovery, error) {
	s := a.begin(ctx, nil)
	defer s.end()
	var found Discovery
	err := s.at(ctx, lead, func(p *host.Place) (err error) {
		found.markers, err = p.Markers(ctx)
		return err
	})
	if err != nil {
		return found, fmt.Errorf("%w\n\nAny other host of the cluster will do: name that one, and after a comma the member, if it is a host or member that you import", err)
	}
	folder, err := found.chooseFolder(lead.DataDir)
	if err != nil {
		return found, err
	}
	lead.DataDir = folder
	found.Observed = s.engine.Observe(ctx, found.markers[folder].Roster.UID, []cluster.Host{lead})
	if err := cmp.Or(ctx.Err(), s.checkLead(ctx, lead, found.Observed), found.check(found.markers[folder].Roster.Name)); err != nil {
		return found, err
	}
	found.CAs, err = s.lookUp(found.trust())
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
		return "", fmt.Errorf("neither %s nor a folder in it has a marker. If the member has another data_dir, add that to the ID. "+
			"A cluster that the provider did not set up is taken over with an adopt block, and a host without a member needs no import", searched)
	}
	for _, folder := range folders {
		if d.markers[folder].Roster.UID != d.markers[folders[0]].Roster.UID {
			return "", fmt.Errorf("there are members of more than one cluster there. Add one's data_dir to the ID:%s", d.listFolders())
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
		return fmt.Errorf("the creation of cluster %q was never finished. Apply without the import, which resumes it or starts again", name)
	case !slices.ContainsFunc(d.Hosts, func(status cluster.HostStatus) bool { return holds(status, d.Roster) }):
		return fmt.Errorf("this host has left cluster %q, and none that it knew of can be reached and is still a member. Name a present one", name)
	}
	return nil
}

// trust lists the CAs that issued the members' certificates, and then the others that they trust.
func (d Discovery) trust() []certs.Fingerprint {
	var issuers, trusted, all []certs.Fingerprint
	for _, status := range d.Hosts {
		if holds(status, d.Roster) && status.Certificates != nil && status.Certificates.Issuer != "" {
			issuers = append(issuers, status.Certificates.Issuer)
		}
		if holds(status, d.Roster) && status.Process != nil && !status.Edited {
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

// Entry finds a member by its name or, without one, the member at the place from which the cluster was found.
func (d Discovery) Entry(name string) (cluster.Entry, error) {
	if name == "" && len(d.markers) > 1 {
		return cluster.Entry{}, fmt.Errorf("there are several members there. Add a comma and one's name to the ID, or its data_dir:%s", d.listFolders())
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
		return cluster.Entry{}, fmt.Errorf("this host has left cluster %q. It is free, and needs no import", d.Roster.Name)
	}
	return cluster.Entry{}, fmt.Errorf("cluster %q has no member %q, only %s", d.Roster.Name, name, strings.Join(slices.Compact(names), ", "))
}

// Declared returns the newest arguments that a resource left on its hosts, or nil.
func (a *App) Declared(ctx context.Context, d Discovery, owner cluster.Owner) []byte {
	s := a.begin(ctx, nil)
	defer s.end()
	var newest cluster.Declaration
	for _, h := range hostsHeldBy(d.Observed, owner) {
		// The roster stands in for a declaration that cannot be had.
		_ = s.at(ctx, h, func(p *host.Place) error {
			found, err := p.Declaration(ctx)
			if found.UID == d.Roster.UID && found.Owner == owner && found.Compare(newest) > 0 {
				newest = found
			}
			return err
		})
	}
	return newest.Arguments
}

// DescribeSnapshot reads a snapshot's manifest, and fails if that is unusable or does not fit the file.
func (a *App) DescribeSnapshot(ctx context.Context, url string) (snapshot.Snapshot, error) {
	store, name, err := a.storeOf(url)
	if err != nil {
		return snapshot.Snapshot{}, err
	}
	found, err := snapshot.Stat(ctx, store, name)
	return found, cmp.Or(err, found.Problem)
}

// KeylessMaterial stands in for the cluster's authority until a refresh or an apply brings the real one.
func (d Discovery) KeylessMaterial() (string, error) {
	if len(d.CAs) == 0 {
		return "", fmt.Errorf("no host of cluster %q that can be reached has its certificates. Bring one back, or restore a snapshot into a new cluster", d.Roster.Name)
	}
	return pki.Keyless(d.Roster.PKI, d.CAs), nil
}
