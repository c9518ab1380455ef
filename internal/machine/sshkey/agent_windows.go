package sshkey

import (
	"cmp"
	"context"
	"io"
	"net"
	"os"
	"strings"
)

func dialAgent(ctx context.Context) (io.ReadWriteCloser, error) {
	socket := cmp.Or(os.Getenv("SSH_AUTH_SOCK"), `\\.\pipe\openssh-ssh-agent`)
	if strings.HasPrefix(socket, `\\.\pipe\`) {
		return os.OpenFile(socket, os.O_RDWR, 0) // The user names their own agent.
	}
	return new(net.Dialer).DialContext(ctx, "unix", socket)
}
