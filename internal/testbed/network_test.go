package testbed_test

import (
	"strconv"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

func TestBlocksOfAddressesDoNotRunOutOrOverlap(t *testing.T) {
	const moreThanFitOnTheBridge = 100
	held := testbed.NewBlock(t)
	for n := range moreThanFitOnTheBridge {
		t.Run(strconv.Itoa(n), func(t *testing.T) {
			if block := testbed.NewBlock(t); block.Overlaps(held) {
				t.Errorf("%s overlaps %s, which is still in use", block, held)
			}
		})
	}
}
