package dev.flushpoint.agent.watch.repair;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.collect.Multisets;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import dev.flushpoint.dataplane.conntrack.ConntrackEntry;
import dev.flushpoint.dataplane.linux.Interfaces;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import java.net.InetAddress;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Picks the frontends that a repair restores first. A node talks to few of a large cluster's Services. */
final class FrontendsInUse {
    /** How many frontends one small transaction holds. */
    static final int MOST = 200;
    /** A full conntrack table takes a second to read, and a sample already shows the busiest frontends. */
    private static final int SAMPLE = 10_000;

    private static final String API_SERVER = "default/kubernetes";
    private static final int DNS_PORT = 53;

    private FrontendsInUse() {}

    static Set<Frontend> find(IpFamily family, DesiredRoutes api) {
        return among(api, Conntrack.sample(family, SAMPLE), Interfaces.addresses()::contains);
    }

    /** The API server, DNS, and then the frontends with the most conntrack entries. */
    static Set<Frontend> among(DesiredRoutes api, List<ConntrackEntry> entries, Predicate<InetAddress> local) {
        Multiset<Frontend> used = HashMultiset.create();
        entries.forEach(entry -> Frontend.candidates(
                        entry.original().protocol(), entry.original().destination(), local)
                .filter(api.routes()::containsKey)
                .forEach(used::add));
        Stream<Frontend> always = Stream.concat(
                api.frontendsOf(API_SERVER).stream(),
                api.routes().keySet().stream().filter(frontend -> frontend.port() == DNS_PORT));
        return Stream.concat(always, Multisets.copyHighestCountFirst(used).elementSet().stream())
                .distinct()
                .limit(MOST)
                .collect(Collectors.toSet());
    }
}
