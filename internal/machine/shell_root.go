package machine

import (
	"errors"
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// bootstrap is all that the login shell ever sees, and sh, csh, fish and zsh read
// it alike. It runs one line taken from stdin; `read` consumes nothing beyond that.
// The label makes sure that nothing else is run if an rc file has eaten some input.
func bootstrap(label string) string {
	return `/bin/sh -c 'read -r label line && [ "$label" = ` + label + ` ] && eval "$(printf %b "$line")"'`
}

// The first line becomes root and bootstraps again, and the second is the program.
const (
	loginLabel = "etcd-login"
	rootLabel  = "etcd-root"
)

// sudoNotice on stderr says that what follows it comes from sudo.
const sudoNotice = "(running sudo)"

// With log_output sudo relays stdout, and drops what it still holds if the command
// exits while the reader lags. So behind such a relay the shell stays, writing past
// the end of the frame, until we have read it all and closed the session.
const outliveOutput = `
if [ -n "${SUDO_USER-}" ] && ! [ /proc/$$/fd/1 -ef /proc/$PPID/fd/1 ]; then
	while printf .; do sleep 0.05 || sleep 1; done 2>/dev/null
fi`

// rootPrelude is the input that makes the login's bootstrap run program as root.
func rootPrelude(program string, needsTerminal bool) string {
	sudo := "exec sudo -n " + bootstrap(rootLabel)
	if needsTerminal {
		// An SSH terminal would mangle binary streams and has no end of input. For
		// requiretty, script(1) gives sudo a terminal while the streams go around it.
		sudo = fmt.Sprintf("export SHELL=/bin/sh; exec script -qec %s /dev/null 3<&0 4>&1 5>&2 </dev/null >/dev/null",
			shellescape.Quote(sudo+" <&3 >&4 2>&5 3<&- 4>&- 5>&-"))
	}
	becomeRoot := fmt.Sprintf(`export PATH="%s:$PATH" LC_ALL=C; if [ "$(id -u)" = 0 ]; then exec %s; fi; echo '%s' >&2; %s`,
		systemPath, bootstrap(rootLabel), sudoNotice, sudo)
	return loginLabel + " " + escapeLine(becomeRoot) + rootLabel + " " + escapeLine(program+outliveOutput)
}

// escapeLine encodes source as one line of ASCII for printf %b.
func escapeLine(source string) string {
	var line strings.Builder
	for _, b := range []byte(source) {
		if b < ' ' || b > '~' || b == '\\' {
			fmt.Fprintf(&line, `\0%03o`, b)
		} else {
			line.WriteByte(b)
		}
	}
	return line.String() + "\n"
}

// sudoComplaint returns what sudo said, if that is why a command did not start.
func sudoComplaint(err error) (string, bool) {
	notStarted, ok := errors.AsType[*notStartedError](err)
	if !ok {
		return "", false
	}
	_, said, _ := strings.Cut(notStarted.stderr, sudoNotice)
	said = strings.TrimSpace(said)
	return said, said != ""
}

func wantsTerminal(complaint string) bool { return strings.Contains(complaint, "must have a tty") }

func noRootError(user, complaint string, triedTerminal bool) error {
	remedy := fmt.Sprintf("Log in as root, or install sudo and add `%s ALL=(ALL) NOPASSWD: ALL` to sudoers", user)
	switch {
	case strings.Contains(complaint, "password is required"):
		remedy = fmt.Sprintf("Passwords are not supported: log in as root, or add `%s ALL=(ALL) NOPASSWD: "+
			"ALL` to sudoers", user)
	case triedTerminal:
		remedy = fmt.Sprintf("sudo requires a terminal here: install util-linux's script program, "+
			"or add `Defaults:%s !requiretty` to sudoers", user)
	}
	return fmt.Errorf("%w: %q. %s", ErrNoRoot, complaint, remedy)
}
