# Prints the facts of this machine, in sections that facts.rs reads. It is POSIX sh, and uses no network.
exec 2>/dev/null </dev/null
export LC_ALL=C
has() { command -v "$1" >/dev/null; }
programs_in() {
    for file in "$1"/*; do
        if [ -f "$file" ] && [ -x "$file" ]; then printf '%s\n' "${file##*/}"; fi
    done
}

printf '\n%s\n' '== planlint facts'
echo '== os-release'
cat /etc/os-release || cat /usr/lib/os-release
echo
echo '== uid'
id -u
echo '== sudo'
if ! has sudo; then echo missing
elif sudo -n -k true >/dev/null; then echo free
elif sudo -n -k -l >/dev/null; then echo limited
else echo password
fi

echo '== init'
if [ -d /run/systemd/system ]; then
    echo systemd
    echo '== services'
    systemctl list-unit-files --type=service --no-legend --no-pager
else
    if [ -f /run/openrc/softlevel ]; then echo openrc; fi
    echo '== services'
    programs_in /etc/init.d
fi

echo '== users'
cut -d: -f1 /etc/passwd
echo '== programs'
printf '%s\n' "$PATH" | tr : '\n' | while IFS= read -r folder; do
    case $folder in /*) programs_in "$folder" ;; esac
done
echo '== standard programs'
for folder in /usr/local/sbin /usr/local/bin /usr/sbin /usr/bin /sbin /bin /snap/bin; do programs_in "$folder"; done

echo '== python'
python3 -I -c 'import sys, sysconfig; print(sysconfig.get_path("stdlib") if sys.prefix == sys.base_prefix else "venv")' |
    while IFS= read -r library; do
        if [ -f "$library/EXTERNALLY-MANAGED" ]; then echo managed; else echo free; fi
    done
case ${PIP_BREAK_SYSTEM_PACKAGES-} in 1 | true | yes | on) echo free ;; esac
if grep -Eiqs '^break-system-packages *[=:] *(1|true|yes|on)' /etc/pip.conf ~/.config/pip/pip.conf ~/.pip/pip.conf; then
    echo free
fi

echo '== installed'
if has apt-get; then
    dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p'
    echo '== apt'
    apt-cache -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= dumpavail | grep -E '^(Package|Provides): '
elif has apk; then
    apk info
    echo '== available'
    for index in /var/cache/apk/APKINDEX.*.tar.gz; do
        tar -xzOf "$index" APKINDEX | sed -n 's/^[Pp]://p' | tr ' ' '\n'
    done
elif has rpm; then
    rpm -qa --qf '%{NAME}\n'
    echo '== available'
    dnf --cacheonly --quiet repoquery --provides | grep -v '('
elif has pacman; then
    pacman -Qq
fi
echo '== end'
