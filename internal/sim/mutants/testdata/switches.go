// The overlay adds this file to package safety.

package safety

import (
	"fmt"
	"os"
	"strconv"
	"sync"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

type mutatedRefusal = cluster.Refusal

var (
	activeMutant, _ = strconv.Atoi(os.Getenv("ETCD_MUTANT"))
	reportedMutants sync.Map
)

// reportMutant tells a run without a mutant that this one would have given another value. No other run can kill it.
func reportMutant(id int) {
	if activeMutant != 0 {
		return
	}
	if _, already := reportedMutants.LoadOrStore(id, true); !already {
		fmt.Printf("reached mutant %d\n", id)
	}
}

func mutateCondition(toTrue, toFalse int, original func() bool) bool {
	switch {
	case activeMutant == toTrue:
		return true
	case activeMutant == toFalse:
		return false
	case original():
		reportMutant(toFalse)
		return true
	}
	reportMutant(toTrue)
	return false
}

func mutateBoundary(id int, original, changed bool) bool {
	if activeMutant == id {
		return changed
	}
	if original != changed {
		reportMutant(id)
	}
	return original
}

func mutateRefusal(id int, original func() *cluster.Refusal) *cluster.Refusal {
	if activeMutant == id {
		return nil
	}
	refusal := original()
	if refusal != nil {
		reportMutant(id)
	}
	return refusal
}
