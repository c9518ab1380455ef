package history

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
)

const (
	clientCount  = 4
	requestLimit = 2 * time.Second
	// All clients send at the same ticks, so that their requests overlap however few they are.
	tick = 200 * time.Millisecond
	// requestsPerMember makes clients visit members that they would otherwise never ask.
	requestsPerMember = 25
)

var keys = []string{"/history/x", "/history/y"}

// Recorder runs clients that read, write and swap at any of the members, and keeps what they saw.
// They speak gRPC themselves, because etcd's client retries out of sight.
type Recorder struct {
	addresses func() []string
	tls       atomic.Pointer[tls.Config]
	began     time.Time
	stop      context.CancelFunc
	running   sync.WaitGroup
	// sending is held for reading by each request.
	sending sync.RWMutex

	mu         sync.Mutex
	operations []Operation
}

// Record starts the clients. They call addresses, from their own goroutines, for the host:port of each member.
func Record(seed uint64, config *tls.Config, addresses func() []string) *Recorder {
	ctx, stop := context.WithCancel(context.Background())
	r := &Recorder{addresses: addresses, began: time.Now(), stop: stop}
	r.SetTLS(config)
	for id := range clientCount {
		c := &client{Recorder: r, id: id, random: rand.New(rand.NewPCG(seed, uint64(id))), known: State{}}
		r.running.Go(func() { c.run(ctx) })
	}
	return r
}

// SetTLS gives the clients other credentials for their next connections.
func (r *Recorder) SetTLS(config *tls.Config) { r.tls.Store(config) }

// Pause waits for the requests that are under way, and holds further ones back.
func (r *Recorder) Pause() (resume func()) {
	r.sending.Lock()
	return r.sending.Unlock
}

// Stop ends the clients, and returns their operations in the order in which they ended. It may be called more than once.
func (r *Recorder) Stop() []Operation {
	r.stop()
	r.running.Wait()
	return r.operations
}

// Now is the time as operations give it.
func (r *Recorder) Now() time.Duration { return time.Since(r.began) }

// AnsweredSince fails until a request for each key, sent after the given time, has been answered.
// From then on, the loss of an earlier write shows in the history.
func (r *Recorder) AnsweredSince(since time.Duration) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, key := range keys {
		if !slices.ContainsFunc(r.operations, func(o Operation) bool { return o.Key == key && o.Call > since && !o.Failed }) {
			return fmt.Errorf("no client has had an answer for %s since %s", key, since)
		}
	}
	return nil
}

// StateAt reads the keys as they were at a revision, which is what a snapshot of that revision must hold.
func StateAt(ctx context.Context, kv pb.KVClient, revision int64) (State, error) {
	state := State{}
	for _, key := range keys {
		reply, err := kv.Range(ctx, &pb.RangeRequest{Key: []byte(key), Revision: revision})
		if err != nil {
			return nil, err
		}
		state[key] = valueIn(reply)
	}
	return state, nil
}

type client struct {
	*Recorder
	id     int
	random *rand.Rand
	conn   *grpc.ClientConn
	// known is what this client believes that the keys hold, and so what its swaps expect.
	known State
}

func (c *client) run(ctx context.Context) {
	defer c.hangUp()
	for serial := 1; ; serial++ {
		select {
		case <-ctx.Done():
			return
		case <-time.After(tick - c.Now()%tick):
		}
		o := c.choose(serial)
		c.sending.RLock()
		o.Call = c.Now()
		o.Failed = c.send(ctx, &o) != nil
		o.Return = c.Now()
		c.sending.RUnlock()
		if o.Failed || serial%requestsPerMember == 0 {
			c.hangUp()
		}
		if c.known[o.Key] = o.Found; o.Kind == Write || o.Swapped {
			c.known[o.Key] = o.Value
		}
		c.mu.Lock()
		c.operations = append(c.operations, o)
		c.mu.Unlock()
	}
}

func (c *client) choose(serial int) Operation {
	kinds := []Kind{Read, Read, Write, Swap, Swap}
	o := Operation{Client: c.id, Kind: kinds[c.random.IntN(len(kinds))], Key: keys[c.random.IntN(len(keys))]}
	if o.Kind != Read {
		o.Value = fmt.Sprintf("%d.%d", c.id, serial)
	}
	if o.Kind == Swap {
		o.Expected = c.known[o.Key]
	}
	return o
}

func (c *client) send(ctx context.Context, o *Operation) error {
	if err := c.dial(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	kv, key := pb.NewKVClient(c.conn), []byte(o.Key)
	read, write := &pb.RangeRequest{Key: key}, &pb.PutRequest{Key: key, Value: []byte(o.Value), PrevKv: true}
	switch o.Kind {
	case Read:
		reply, err := kv.Range(ctx, read)
		o.ClusterID, o.Found = reply.GetHeader().GetClusterId(), valueIn(reply)
		return err
	case Write:
		reply, err := kv.Put(ctx, write)
		o.ClusterID, o.Found = reply.GetHeader().GetClusterId(), string(reply.GetPrevKv().GetValue())
		return err
	}
	reply, err := kv.Txn(ctx, &pb.TxnRequest{
		Compare: []*pb.Compare{holds(key, o.Expected)},
		Success: []*pb.RequestOp{{Request: &pb.RequestOp_RequestPut{RequestPut: write}}},
		Failure: []*pb.RequestOp{{Request: &pb.RequestOp_RequestRange{RequestRange: read}}},
	})
	if err != nil {
		return err
	}
	o.ClusterID, o.Swapped, o.Found = reply.Header.ClusterId, reply.Succeeded, valueIn(reply.Responses[0].GetResponseRange())
	if o.Swapped {
		o.Found = string(reply.Responses[0].GetResponsePut().GetPrevKv().GetValue())
	}
	return nil
}

// holds goes by the version for a missing key, for which etcd fails every comparison of values.
func holds(key []byte, value string) *pb.Compare {
	if value == "" {
		return &pb.Compare{Key: key, Target: pb.Compare_VERSION, TargetUnion: &pb.Compare_Version{}}
	}
	return &pb.Compare{Key: key, Target: pb.Compare_VALUE, TargetUnion: &pb.Compare_Value{Value: []byte(value)}}
}

func valueIn(reply *pb.RangeResponse) string {
	if len(reply.GetKvs()) == 0 {
		return ""
	}
	return string(reply.Kvs[0].Value)
}

func (c *client) dial() (err error) {
	if c.conn != nil {
		return nil
	}
	addresses := c.addresses()
	if len(addresses) == 0 {
		return errors.New("there is no member")
	}
	c.conn, err = grpc.NewClient("passthrough:///"+addresses[c.random.IntN(len(addresses))],
		grpc.WithTransportCredentials(credentials.NewTLS(c.tls.Load())), grpc.WithNoProxy(), grpc.WithDisableRetry())
	return err
}

func (c *client) hangUp() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}
