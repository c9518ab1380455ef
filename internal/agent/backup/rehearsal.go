package backup

import (
	"context"
	"fmt"
	"os"
	"time"

	"filippo.io/age"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// IdentityFile is where a user puts a private key, if hosts are to rehearse the restore of encrypted backups.
const IdentityFile = record.MachineFolder + "/backup-identity"

// ReadIdentities reads a file with private keys.
func ReadIdentities(path string) ([]age.Identity, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return snapshot.ParseIdentities(string(text))
}

// RehearsalIdentities gives the keys with which this host opens the backups of a schedule.
func RehearsalIdentities(schedule cluster.Backup) ([]age.Identity, error) {
	identities, err := ReadIdentities(IdentityFile)
	switch {
	case len(schedule.Recipients) == 0:
		return identities, nil // earlier backups may still be encrypted, but need not be
	case err != nil:
		return nil, fmt.Errorf("verify_every has to decrypt the backups, so put the private key of one of the recipients "+
			"in %s on each host, or take verify_every out: %w", IdentityFile, err)
	}
	return identities, nil
}

// InTurn runs some work once in each period for the whole cluster, on a follower if one comes forward.
// It returns when the work was last seen to succeed in this period, on whichever host, or zero.
func InTurn(
	ctx context.Context, own *local.Member, schedule cluster.Backup, purpose string, every time.Duration, work func() error,
) (time.Time, error) {
	probe, err := own.Probe(ctx)
	if err != nil || !probe.IsInQuorum() {
		return time.Time{}, nil //nolint:nilerr // the others see to it, and a plan says what ails this member
	}
	schedule.Every = every
	m, p := &member{Member: own}, periodAt(time.Now(), own.Marker.Roster.UID+" "+purpose, schedule)
	do := func() (time.Time, error) {
		began := time.Now()
		if !p.holds(began) {
			began = p.end.Add(-time.Second)
		}
		if err := work(); err != nil {
			return time.Time{}, err
		}
		return began, nil
	}
	if schedule.OnHosts() {
		return do() // each host has backups of its own
	}
	return m.takeTurn(ctx, p, probe, do)
}
