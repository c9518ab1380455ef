package host

import (
	"context"
	"fmt"
	"path"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/release"
)

// Stage makes a release ready to run: the machine needs no access to where it comes from.
func (p *Place) Stage(ctx context.Context, version cluster.Version, source release.Source) error {
	if p.host.BinaryDir != "" {
		return p.checkOwnProgram(ctx, version)
	}
	output, err := p.run(ctx, script("closed")+script("prepare"), nil, append([]string{p.service.user()}, p.service.programRoots()...)...)
	if err != nil {
		return err
	}
	lines := strings.SplitN(strings.TrimSuffix(output, "\n"), "\n", 3)
	if len(lines) != 3 {
		return fmt.Errorf("unexpected output from uname: %q", output)
	}
	platform, err := release.PlatformOf(lines[0], lines[1])
	if err != nil {
		return err
	}
	programs, err := source.Fetch(ctx, version.String(), platform)
	if err != nil {
		return fmt.Errorf("version %s: %w", version, err)
	}
	dir := path.Join(lines[2], version.String())
	var tools errgroup.Group
	tools.Go(func() error { return p.service.install(ctx, programs.Etcdctl, path.Join(dir, "etcdctl")) })
	tools.Go(func() error { return p.service.install(ctx, programs.Etcdutl, path.Join(dir, "etcdutl")) })
	if err := tools.Wait(); err != nil {
		return err
	}
	// etcd goes last, since its presence marks the release as staged.
	return p.service.install(ctx, programs.Etcd, path.Join(dir, "etcd"))
}

func (p *Place) checkOwnProgram(ctx context.Context, version cluster.Version) error {
	etcd := path.Join(p.host.BinaryDir, "etcd")
	output, err := p.run(ctx, `"$1" --version`, nil, etcd)
	if err != nil {
		return fmt.Errorf("binary_dir: cannot run %s: %w", etcd, err)
	}
	first, _, _ := strings.Cut(output, "\n")
	if cluster.ReportedVersion(strings.TrimPrefix(first, "etcd Version: ")) != version {
		return fmt.Errorf("binary_dir: %s says %q, but this member has to run version %s", etcd, first, version)
	}
	return nil
}
