#!/bin/sh
# Usage: kafka.sh
#
# Makes sure that the Apache Kafka which kafka.pom.xml names is in .tools/kafka,
# fetching its jars from Maven Central if it is not, and that Java can run it.
set -eu

scripts=$(cd "$(dirname "$0")" && pwd)
pom=$scripts/kafka.pom.xml
prefix=$(dirname "$scripts")/.tools/kafka

missing() {
	echo "missing: $1" >&2
	exit 1
}

command -v java >/dev/null || missing "java. Kafka needs Java 17 or later on PATH."
java=$(java -version 2>&1 | sed -n 's/.* version "\([0-9]*\).*/\1/p')
[ "${java:-0}" -ge 17 ] || missing "Java 17 or later, which Kafka needs. The java on PATH is version ${java:-unknown}."

# The pom is copied last, so it marks a whole installation of just this version.
if cmp -s "$pom" "$prefix/pom.xml"; then
	exit
fi
command -v mvn >/dev/null || missing "mvn (Apache Maven), which would fetch Kafka from Maven Central."
echo "installing Kafka into $prefix"
rm -rf "$prefix"
mvn --quiet --batch-mode --file "$pom" org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies \
	-DincludeScope=runtime -DoutputDirectory="$prefix/libs" ||
	missing "Kafka's jars. mvn could not fetch them from Maven Central, for the reason above."
cp "$pom" "$prefix/pom.xml"
