package record

import (
	"bytes"
	"reflect"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func FuzzDecode(f *testing.F) {
	noon := time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)
	f.Add(Encode(Setup{Schedule: cluster.Backup{Destination: "s3://backups/main", Every: time.Hour}, Since: noon, Program: "/opt/agent", ProgramSize: 7}))
	f.Add(Encode(Status{LastSuccess: noon, Failure: "denied", FailedAt: noon}))
	f.Add(Encode(Outcome{URL: "s3://backups/one.db"}))
	f.Add(Encode(cluster.DefragStatus{Postponed: "no quorum", DueSince: noon}))
	f.Fuzz(func(t *testing.T, stored []byte) {
		roundTrip[Setup](t, stored)
		roundTrip[Status](t, stored)
		roundTrip[Outcome](t, stored)
		roundTrip[DefragSetup](t, stored)
		roundTrip[cluster.DefragStatus](t, stored)
	})
}

func roundTrip[R Record](t *testing.T, stored []byte) {
	found, err := Decode[R](stored)
	if err != nil {
		if !reflect.ValueOf(found).IsZero() {
			t.Fatalf("got %+v with the error %v", found, err)
		}
		return
	}
	written := Encode(found)
	if again, err := Decode[R](written); err != nil || !bytes.Equal(Encode(again), written) {
		t.Fatalf("%+v came back as %+v, %v", found, again, err)
	}
}
