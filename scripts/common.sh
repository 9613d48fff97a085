# shellcheck shell=bash
# What the scripts share. Source it from the project's root.

# Debian's own, which sees the Python packages that apt installs.
python=/usr/bin/python3

say() {
	printf '==> %s\n' "$*" >&2
}

die() {
	printf '%s: %s\n' "$0" "$*" >&2
	exit 1
}

as_root() {
	if ((EUID == 0)); then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		die "sudo is missing; as root, run: $*"
	fi
}

# Names that an installed package provides count too: one from elsewhere may be both nodejs and npm.
installed_packages() {
	dpkg-query --show --showformat '${db:Status-Status} ${Package} ${Provides}\n' |
		sed -n 's/^installed //p' | tr ', ' '\n' | sort -u
}

# packages_in GROUP...
packages_in() {
	local group
	for group; do
		sed -n "s/^$group  *//p" scripts/packages
	done | tr ' ' '\n' | sort -u
}

# first_offered 'A|B'
first_offered() {
	local name
	for name in ${1//|/ }; do
		if [[ $name == "${1##*|}" ]] || apt-cache show "$name" &>/dev/null; then
			echo "$name"
			return
		fi
	done
}

# install_packages GROUP...
install_packages() {
	local installed wanted lacking=() missing=()
	if ! command -v apt-get >/dev/null; then
		say "This is not Debian, so nothing is installed; scripts/packages lists what is needed"
		return
	fi
	installed=$(installed_packages)
	for wanted in $(packages_in "$@"); do
		grep -qxF "${wanted//|/$'\n'}" <<<"$installed" || lacking+=("$wanted")
	done
	((${#lacking[@]})) || return 0
	say "Some packages are missing; updating the list of packages"
	as_root apt-get -qq update
	for wanted in "${lacking[@]}"; do
		missing+=("$(first_offered "$wanted")")
	done
	say "Installing ${missing[*]}"
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
		install --no-install-recommends "${missing[@]}" >/dev/null
	disable_new_servers "${missing[@]}"
}

# Debian starts a server when it installs one. The tests start their own, off the network.
disable_new_servers() {
	local -A services=([openssh-server]=ssh [postgresql]=postgresql [nginx-light]=nginx)
	local package
	[[ -d /run/systemd/system ]] || return 0
	for package; do
		[[ -v services[$package] ]] || continue
		say "Disabling the ${services[$package]} service that $package added"
		as_root systemctl --quiet disable --now "${services[$package]}"
	done
}

# build DIRECTORY [MESON OPTION]...
build() {
	local directory=$1 again=()
	shift
	say "Building in $directory/"
	[[ ! -e $directory/build.ninja ]] || again=(--reconfigure)
	quietly meson setup "${again[@]}" "$directory" "$@" && quietly ninja -C "$directory"
}

# Shows a command's output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1) && return
	printf '%s\n' "$output" >&2
	return 1
}

# Runs Python with the right to make the namespaces that keep tests off the real network.
isolated_python() {
	if ((EUID == 0)); then
		"$python" "$@"
	else
		unshare --user --map-current-user --keep-caps "$python" "$@"
	fi
}
