package mount

import (
	"context"
	"fmt"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
)

// slack is more than a file system leaves unused at the end of a disk, where a last group of blocks would not fit.
const slack = 32 << 20

// Measured reads the sizes that the scripts print: the disk's, and the file system's if it is known.
func Measured(output string) cloud.VolumeState {
	var disk, fileSystem int64
	_, err := fmt.Sscan(output, &disk, &fileSystem)
	return cloud.VolumeState{GiB: disk >> 30, Growable: err == nil && disk-fileSystem >= slack}
}

// Grow waits until the disk shows the volume's size, and gives all of it to the file system, which stays mounted.
func (p Point) Grow(ctx context.Context) error {
	volume := p.Host.Volume
	measure := func(verb string) (cloud.VolumeState, error) {
		output, err := p.run(ctx, scripts.Text("volume-size", "volume-grow"), nil, verb)
		return Measured(output), err
	}
	err := await(ctx, func() error {
		state, err := measure("look")
		if err == nil && state.GiB < volume.GiB {
			return pending{
				fmt.Errorf("the machine sees %d GiB of the volume %s, not %d. "+
					"Check its size, and that its modification has got under way", state.GiB, volume.Name(), volume.GiB),
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	state, err := measure("grow")
	if err == nil && state.Growable {
		return fmt.Errorf("the file system on %s does not fill the disk, although it was grown", volume.Name())
	}
	return err
}
