// Command demo creates three etcd members on this machine with Terraform or OpenTofu,
// replaces them all while a client writes, and reports what the client saw.
package main

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cli"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/process"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

//go:embed main.tf
var configuration []byte

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// Not dying of a closed pipe lets the clean-up run.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	err := run(ctx)
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	if _, err := cli.Find(); err != nil {
		return err
	}
	fmt.Printf("Building the provider and etcd %s. The first time takes a few minutes.\n", mirror.V36)
	plugins, err := cli.Etcd.Build(ctx)
	if err != nil {
		return err
	}
	releases, err := mirror.Build(ctx, mirror.Native(), mirror.V36)
	if err != nil {
		return err
	}

	dir, err := os.MkdirTemp("", "etcd-demo")
	if err != nil {
		return err
	}
	defer func() {
		cleanUpErr := errors.Join(process.KillMembers(dir), os.RemoveAll(dir))
		if cleanUpErr == nil {
			fmt.Println("Cleaned up: no process or data is left.")
		}
		err = errors.Join(err, cleanUpErr)
	}()
	terraform, err := cli.NewRunner(dir, plugins)
	if err != nil {
		return err
	}
	defer terraform.Close()
	terraform.Setenv("TF_ETCD_RELEASE_MIRROR", releases)
	terraform.Setenv("TF_ETCD_STATE_KEY", rand.Text()) // the state is deleted at the end, so nobody needs to keep it
	terraform.Setenv("TF_ETCD_CACHE_DIR", filepath.Join(dir, "downloads"))
	if err := os.WriteFile(filepath.Join(terraform.Dir, "main.tf"), configuration, 0o644); err != nil {
		return err
	}
	if _, err := terraform.Run(ctx, "init"); err != nil {
		return err
	}
	return (&demo{terraform: terraform, machines: newMachines(dir)}).perform(ctx)
}

type demo struct {
	terraform *cli.Runner
	machines  *machines
}

func (d *demo) perform(ctx context.Context) error {
	fmt.Println("\n1. Create three members.")
	cluster, err := d.applyOnNewMachines(ctx, "old")
	if err != nil {
		return err
	}

	fmt.Println("\n2. Replace all three machines in one apply, while a client writes and watches.")
	writer, err := traffic.NewWriter(ctx, cluster, traffic.WriterOptions{Watch: true, Brisk: true})
	if err != nil {
		return err
	}
	defer writer.Stop()
	if _, err := d.applyOnNewMachines(ctx, "new"); err != nil {
		return err
	}

	fmt.Println("\n3. Check what the client saw.")
	report, err := writer.Verify(ctx)
	fmt.Printf("   %s.\n", report)
	if err != nil {
		return err
	}
	fmt.Printf("   Every acknowledged write was read back and reached the watch. The cluster ID is still %x.\n", report.ClusterID)
	if _, err := d.terraform.Run(ctx, "plan", "-detailed-exitcode"); err != nil {
		return fmt.Errorf("the next plan is not empty: %w", err)
	}
	fmt.Println("   The next plan is empty.")

	fmt.Println("\n4. Destroy the cluster.")
	_, err = d.terraform.Run(ctx, "destroy", "-auto-approve")
	return err
}

func (d *demo) applyOnNewMachines(ctx context.Context, generation string) (traffic.Cluster, error) {
	if err := d.machines.writeVariables(d.terraform.Dir, generation); err != nil {
		return traffic.Cluster{}, err
	}
	plan, err := d.terraform.Plan(ctx)
	if err != nil {
		return traffic.Cluster{}, err
	}
	steps, err := plan.Steps("etcd_cluster.main")
	if err != nil {
		return traffic.Cluster{}, err
	}
	fmt.Println("   The plan's steps:")
	for _, step := range steps {
		fmt.Println("    ", step)
	}
	started := time.Now()
	if _, err := d.terraform.Run(ctx, "apply", plan.File); err != nil {
		return traffic.Cluster{}, err
	}
	took := time.Since(started).Round(100 * time.Millisecond)
	outputs, err := d.terraform.Outputs(ctx)
	if err != nil {
		return traffic.Cluster{}, err
	}
	cluster, err := traffic.FromOutputs(outputs)
	fmt.Printf("   Applied in %s. Endpoints: %s\n", took, strings.Join(cluster.Endpoints, " "))
	return cluster, err
}
