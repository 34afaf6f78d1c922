package dev.flushpoint.agent.watch.conntrack;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.net.InetAddresses;
import dev.flushpoint.api.node.Census;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import dev.flushpoint.dataplane.conntrack.ConntrackEntry;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.Interfaces;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.Route;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Counts a conntrack table's entries as they stream by. */
public final class CensusCollector implements Consumer<ConntrackEntry> {
    private static final int TOP = 10;
    private static final String OTHERS = "others";

    /** A flood from forged addresses must not fill the agent's memory. Later clients are counted together. */
    private static final int MAX_NAMES = 20_000;

    private final Map<Frontend, Route> routes;
    private final Predicate<InetAddress> local;
    private final Multiset<String> services = HashMultiset.create();
    private final Multiset<String> clients = HashMultiset.create();
    private final Multiset<String> states = HashMultiset.create();
    private final Multiset<String> dead = HashMultiset.create();

    CensusCollector(Map<Frontend, Route> routes, Predicate<InetAddress> local) {
        this.routes = routes;
        this.local = local;
    }

    /** Reads the whole table. */
    public static Census take(Map<Frontend, Route> routes, @Nullable String request) {
        CensusCollector collector = new CensusCollector(routes, Interfaces.addresses()::contains);
        try (Conntrack conntrack = new Conntrack()) {
            Stream.of(IpFamily.values()).forEach(family -> conntrack.forEach(family, collector));
        }
        return collector.result(Instant.now(), request);
    }

    @Override
    public void accept(ConntrackEntry flow) {
        states.add(flow.state());
        count(clients, InetAddresses.toAddrString(flow.original().source().getAddress()));
        Frontend.candidates(flow.original().protocol(), flow.original().destination(), local)
                .flatMap(frontend -> Stream.ofNullable(routes.get(frontend)))
                .findFirst()
                .ifPresent(route -> {
                    services.add(route.service());
                    InetSocketAddress backend = flow.reply().source();
                    boolean udp = flow.original().protocol() == Tuple.UDP;
                    if (udp && flow.translated() && !route.serving().contains(backend)) {
                        count(dead, route.service() + " to " + Frontend.format(backend));
                    }
                });
    }

    private static void count(Multiset<String> names, String name) {
        names.add(names.elementSet().size() < MAX_NAMES || names.contains(name) ? name : OTHERS);
    }

    Census result(Instant now, @Nullable String request) {
        String time = now.truncatedTo(ChronoUnit.SECONDS).toString();
        return new Census(time, request, states.size(), top(services), top(clients), top(states), top(dead));
    }

    /** The largest shares, and then one for all the rest, so that the list adds up to the whole. */
    static List<Census.Share> top(Multiset<String> names) {
        Comparator<Census.Share> bySize = Comparator.comparingLong(Census.Share::entries);
        List<Census.Share> top = names.entrySet().stream()
                .filter(name -> !name.getElement().equals(OTHERS))
                .map(name -> new Census.Share(name.getElement(), name.getCount()))
                .sorted(bySize.reversed().thenComparing(Census.Share::name))
                .limit(TOP)
                .toList();
        long rest = names.size() - top.stream().mapToLong(Census.Share::entries).sum();
        return rest == 0
                ? top
                : Stream.concat(top.stream(), Stream.of(new Census.Share(OTHERS, rest)))
                        .toList();
    }
}
