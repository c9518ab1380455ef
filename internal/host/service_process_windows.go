package host

import (
	"context"
	"errors"
	"net/netip"
	"syscall"
)

var errNoLocalHosts = errors.New("local hosts need Linux or macOS")

func detached() *syscall.SysProcAttr { return nil }

func bindFails(netip.AddrPort) bool { return false }

func terminate(int, bool) error { return errNoLocalHosts }

func findProcess(context.Context, string) (int, string, error) { return 0, "", errNoLocalHosts }
