package host

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

func TestSystemdReloadsOnlyForAChangedUnit(t *testing.T) {
	t.Parallel()
	const unitFile, witness = "/etc/systemd/system/etcd-member-2379.service", "/run/systemd/generator/witness"
	h := testbed.NewHost(t)
	p := nodeOn(t, h)
	succeed(t, p.WriteMarker(t.Context(), someMarker))
	h.Run(t, `mkdir "$1/data"; cp /bin/sleep /opt/etcd; systemctl is-system-running --wait || true`, p.host.DataDir)
	definition := func(seconds string) string { return p.service.definition(usualLaunch, []string{"/opt/etcd", seconds}) }
	start := func(why, seconds string, wantReload bool) {
		t.Helper()
		// A reload empties the generators' folder.
		h.Run(t, `mkdir -p "${1%/*}"; touch "$1"`, witness)
		succeed(t, p.service.start(t.Context(), definition(seconds), nil, nil))
		if _, gone := h.Exec(`test -e "$1"`, witness); (gone != nil) != wantReload {
			t.Errorf("%s: systemd reloaded: %t", why, !wantReload)
		}
		testbed.Eventually(t, func() error {
			_, err := h.Exec(`pid=$(systemctl show --value --property MainPID etcd-member-2379) &&
				[ "$(tr '\0' ' ' </proc/$pid/cmdline)" = "/opt/etcd $1 " ] && systemctl is-enabled etcd-member-2379`, seconds)
			return err
		})
	}
	start("a new unit", "1000", false)
	start("the same unit", "1000", false)
	start("a changed unit", "2000", true)
	h.WriteFile(t, unitFile, definition("3000"), 0o644)
	start("a change that was cut short before its reload", "3000", true)
}
