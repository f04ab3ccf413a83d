#!/bin/sh
# Set up the MariaDB database in which several replicas of nova-admission share their reservations:
#
#   make-database.sh HOST[:PORT] FILE | mariadb
#
# HOST is where the replicas reach MariaDB. The script writes the database's URL, with a new
# password, to FILE, which only you can read. Give every replica a copy, as --database-file. It then
# prints the statements that make the database and its user, for a MariaDB administrator to run.
# The password is never on a command line, where other users of the host could see it.
set -eu

if [ $# -ne 2 ]; then
    echo "usage: $0 HOST[:PORT] FILE | mariadb" >&2
    exit 2
fi
if [ -e "$2" ]; then
    echo "$2 exists, and a new password would lock out the replicas that use it." >&2
    echo "To change the password, remove the file first." >&2
    exit 1
fi

password=$(openssl rand -hex 24)
umask 077
cat >"$2" <<URL
mysql+pymysql://nova_admission:$password@$1/nova_admission
URL
cat <<SQL
CREATE DATABASE IF NOT EXISTS nova_admission;
CREATE USER IF NOT EXISTS 'nova_admission'@'%' IDENTIFIED BY '$password';
ALTER USER 'nova_admission'@'%' IDENTIFIED BY '$password';
GRANT ALL ON nova_admission.* TO 'nova_admission'@'%';
SQL
