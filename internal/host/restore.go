package host

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/progress"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/wal"
)

// seededFile names the cluster that a restored data folder was made for.
// It travels with the data, so no crash can part them.
const seededFile = "data/member/seeded"

const inspectSeeded = "note seeded " + seededFile + "\n"

func readSeeded(found sections) (id cluster.ID) {
	_ = id.UnmarshalText([]byte(found["seeded"])) // zero if there is none
	return id
}

// logRoom is for the two log segments that etcd allocates at once.
const logRoom = 128 << 20

// firstLogName is that of the log which etcdutl writes.
const firstLogName = "0000000000000000-0000000000000000.wal"

// SpareBesideMember is the room that scratch data leaves a running member: for its log, and to defragment.
func SpareBesideMember(databaseSize int64) int64 { return logRoom + databaseSize }

func restoreScript(text string) string { return script("restore-prelude") + text }

// stream runs a script and hands its output to read.
func (f folder) stream(ctx context.Context, text string, read func(io.Reader) error, args ...string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	command := f.command(text, args...)
	output, sink := io.Pipe()
	defer func() { _ = output.Close() }()
	command.Stdout = sink
	go func() {
		_, err := f.machine.Run(ctx, command)
		_ = sink.CloseWithError(scripts.Plainly(err))
	}()
	return read(output)
}

const measureForReplay = `work=$dir
need_room $(($(du -sk "$dir/data" | cut -f 1) + $1))
wc -c <"$dir/data/member/snap/db" || echo 0`

// CheckReplayRoom fails unless WithReplayed has room here, and returns the size of the database.
func (n *Node) CheckReplayRoom(ctx context.Context) (int64, error) {
	size, err := n.run(ctx, restoreScript(measureForReplay), nil, kibibytes(logRoom))
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(strings.TrimSpace(size), 10, 64)
}

// CheckSeedRoom fails unless a database of this size can be streamed here and restored.
func (n *Node) CheckSeedRoom(ctx context.Context, size int64) error {
	return n.do(ctx, restoreScript(`work=$dir; mkdir -p "$dir"; need_room "$1"`), nil, kibibytes(2*size+logRoom))
}

func kibibytes(size int64) string { return strconv.FormatInt(size>>10, 10) }

// Replayed is a database with its member's whole log applied.
type Replayed struct {
	Size     int64
	Revision int64 `json:"revision"`
}

// replay makes a database from a copy of the stopped member's data.
func (n *Node) replay(ctx context.Context, process cluster.ProcessConfig) (Replayed, error) {
	etcd, err := n.program(ctx, process, "etcd")
	if err != nil {
		return Replayed{}, err
	}
	segment, err := n.LastSegment(ctx)
	if err != nil {
		return Replayed{}, err
	}
	args := []string{strconv.FormatInt(segment.Size, 10), etcd + "utl", etcd}
	if process.Version.Minor > 5 {
		args = append(args, "--max-learners", strconv.Itoa(process.Version.Minor.MaxLearners()))
	}
	output, err := n.run(ctx, restoreScript(script("restore-replay")), bytes.NewReader(segment.CommitAll()), args...)
	if err != nil {
		return Replayed{}, err
	}
	return parseReplayed(output)
}

// parseReplayed reads a database's size, and then what etcdutl says of it.
func parseReplayed(output string) (replayed Replayed, err error) {
	size, status, _ := strings.Cut(output, "\n")
	if replayed.Size, err = strconv.ParseInt(strings.TrimSpace(size), 10, 64); err == nil {
		err = json.Unmarshal([]byte(status), &replayed)
	}
	if err != nil {
		return Replayed{}, fmt.Errorf("unexpected output from etcdutl: %q", output)
	}
	return replayed, nil
}

// WithReplayed streams the stopped member's database with its whole log applied,
// and adds the trailer that makes it a snapshot.
func (n *Node) WithReplayed(
	ctx context.Context, process cluster.ProcessConfig, use func(source SeedSource, revision int64) error,
) error {
	replayed, err := n.replay(ctx, process)
	if err != nil {
		return err
	}
	return n.stream(ctx, readReplayed, func(database io.Reader) error {
		sum := sha256.New()
		trailer := &lazyReader{open: func() io.Reader { return bytes.NewReader(sum.Sum(nil)) }}
		return use(SeedSource{
			Stream: io.MultiReader(io.TeeReader(database, sum), trailer), Size: replayed.Size + sha256.Size,
		}, replayed.Revision)
	})
}

const readReplayed = `trap 'rm -rf "$dir/restore/replay"' EXIT; trap 'exit 1' HUP PIPE
cat "$dir/restore/replay/data/member/snap/db"`

type lazyReader struct {
	open   func() io.Reader
	opened io.Reader
}

func (l *lazyReader) Read(p []byte) (int, error) {
	if l.opened == nil {
		l.opened = l.open()
	}
	return l.opened.Read(p)
}

// SeedSource is a snapshot: a file on the member's own machine, or a stream.
type SeedSource struct {
	File   string
	Stream io.Reader
	Size   int64
}

// restore runs the etcdutl of the member's own release into a folder below restore,
// and returns the start of the new log.
func (n *Node) restore(
	ctx context.Context, process cluster.ProcessConfig, source SeedSource, into string, first cluster.Peer,
	options ...string,
) (string, error) {
	etcdutl, err := n.program(ctx, process, "etcdutl")
	if err != nil {
		return "", err
	}
	room := source.Size + logRoom
	if source.File == "" {
		room += source.Size
	} else {
		options = append(options, "--skip-hash-check") // the caller has just checked this very file
	}
	args := []string{
		into, source.File, strconv.FormatInt(source.Size, 10), kibibytes(room),
		etcdutl, "snapshot", "restore", "--name", first.Name, "--initial-cluster", first.Name + "=" + first.URL,
		"--initial-advertise-peer-urls", first.URL,
	}
	if source.Stream != nil {
		source.Stream = progress.Copy(ctx, "sending the data to "+n.host.Address, source.Size, source.Stream)
	}
	return n.run(ctx, restoreScript(script("restore-seed")), source.Stream, append(args, options...)...)
}

// Rehearse restores a snapshot into a scratch process beside the member, and returns the hash of its keys.
func (n *Node) Rehearse(ctx context.Context, process cluster.ProcessConfig, source SeedSource) (cluster.Hash, error) {
	etcd, err := n.program(ctx, process, "etcd")
	if err != nil {
		return cluster.Hash{}, err
	}
	into := "rehearsal-" + rand.Text()[:8] // two may run at once
	if _, err := n.restore(ctx, process, source, into, cluster.Peer{Name: "scratch", URL: "unix://peer:0"}); err != nil {
		return cluster.Hash{}, err
	}
	output, err := n.run(ctx, restoreScript(script("restore-rehearse")), nil, etcd, n.path(trustFile(process.Trust)), into)
	if err != nil {
		return cluster.Hash{}, err
	}
	var replies []struct {
		HashKV struct {
			Header    struct{ Revision int64 }
			Hash      uint32
			Compacted int64 `json:"compact_revision"`
		}
	}
	if json.Unmarshal([]byte(output), &replies) != nil || len(replies) != 1 {
		return cluster.Hash{}, fmt.Errorf("unexpected output from etcdctl: %q", output)
	}
	reply := replies[0].HashKV
	return cluster.Hash{Revision: reply.Header.Revision, Compacted: reply.Compacted, Sum: reply.Hash}, nil
}

// PrepareSeed restores a snapshot beside whatever data the member has.
func (n *Node) PrepareSeed(
	ctx context.Context, process cluster.ProcessConfig, source SeedSource, token string, bump int64,
) (cluster.Seed, error) {
	options := []string{"--initial-cluster-token", token}
	if bump > 0 {
		options = append(options, "--bump-revision", strconv.FormatInt(bump, 10), "--mark-compacted")
	}
	head, err := n.restore(ctx, process, source, "seed",
		cluster.Peer{Name: process.Name, URL: n.host.PeerURL()}, options...)
	if err != nil {
		return cluster.Seed{}, err
	}
	segment, err := wal.Scan(firstLogName, strings.NewReader(head))
	if err != nil {
		return cluster.Seed{}, err
	}
	err = n.do(ctx, `put "$dir/restore/seed/`+seededFile+`" 644 '' "$1"; flush "$dir/restore/seed/data/member/snap/db"`,
		strings.NewReader(segment.ClusterID.String()), strconv.Itoa(len(segment.ClusterID.String())))
	return cluster.Seed{ClusterID: segment.ClusterID, MemberID: segment.MemberID}, err
}

// InstallSeed sets the stopped member's data aside, and puts the prepared data in its place.
// The schedule of backups goes too, and with it an earlier release's agent,
// which might not record the new lineage in its manifests.
func (n *Node) InstallSeed(ctx context.Context, seed cluster.Seed) error {
	if err := n.Schedule(ctx, nil); err != nil {
		return err
	}
	return n.do(ctx, script("restore-install"), nil, seed.ClusterID.String(), record.Process.Name)
}

// SwapInSeed is InstallSeed for a member that is to run, and be backed up, as it was before.
func (n *Node) SwapInSeed(ctx context.Context, seed cluster.Seed) error {
	return n.do(ctx, script("restore-install"), nil, seed.ClusterID.String(), "")
}

// SetDataAside leaves the stopped member with no data, and deletes nothing. The label becomes part of the folder's name.
func (n *Node) SetDataAside(ctx context.Context, label string) error {
	return n.do(ctx, `need_volume; [ -z "$(ls -A "$dir/data" 2>/dev/null)" ] || set_aside "$dir/data" "$1"`, nil, label)
}
