package etcdapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

const (
	// snapshotWindow keeps a distant link full, and bounds what is held for a slow reader.
	snapshotWindow = 16 << 20
	snapshotStall  = time.Minute
)

var errStalled = cluster.Transient(fmt.Errorf("the member sent nothing for %s", snapshotStall))

// Snapshot streams a member's database, followed by its SHA-256. The reader gives io.EOF only after the
// member has reported success. It has a connection of its own, so other requests neither wait for it nor end it.
func (c *Client) Snapshot(ctx context.Context, at cluster.Endpoint) (io.ReadCloser, error) {
	conn, err := c.connect(at, grpc.WithInitialWindowSize(snapshotWindow),
		grpc.WithInitialConnWindowSize(snapshotWindow), grpc.WithReadBufferSize(256<<10))
	if err != nil {
		return nil, err
	}
	s := &snapshotStream{address: at.Address, conn: conn}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.stall = time.AfterFunc(snapshotStall, func() { s.cancel(errStalled) })
	if s.replies, err = pb.NewMaintenanceClient(s.conn.grpc).Snapshot(s.ctx, &pb.SnapshotRequest{}); err != nil {
		s.err = s.explain(err)
	} else {
		s.receive() // a refusal arrives in place of the first reply
	}
	if s.err != nil {
		_ = s.Close()
		return nil, s.err
	}
	return s, nil
}

type snapshotStream struct {
	address string
	conn    *connection
	ctx     context.Context
	cancel  context.CancelCauseFunc
	// stall runs only while the member is awaited, so a slow reader is not its fault.
	stall   *time.Timer
	replies pb.Maintenance_SnapshotClient
	unread  []byte
	// whole is set while the last reply says that nothing remains.
	whole bool
	err   error
}

func (s *snapshotStream) receive() {
	s.stall.Reset(snapshotStall)
	reply, err := s.replies.Recv()
	s.stall.Stop()
	switch {
	case err == nil:
		s.unread, s.whole = reply.GetBlob(), reply.GetRemainingBytes() == 0
	case !errors.Is(err, io.EOF):
		s.err = s.explain(err)
	case s.whole:
		s.err = io.EOF
	default:
		s.err = s.explain(errors.New("it ended early"))
	}
}

func (s *snapshotStream) explain(err error) error {
	cause := context.Cause(s.ctx)
	if cause == nil {
		cause = s.conn.explain(err)
	}
	// A failed handshake can wrap io.EOF, so only the text is kept.
	failure := fmt.Errorf("streaming a snapshot from %s: %s", s.address, cause.Error())
	if errors.Is(cause, cluster.ErrTransient) {
		return cluster.Transient(failure)
	}
	return failure
}

func (s *snapshotStream) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		if s.err != nil {
			return 0, s.err
		}
		s.receive()
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *snapshotStream) Close() error {
	s.stall.Stop()
	s.cancel(nil)
	return s.conn.grpc.Close()
}
