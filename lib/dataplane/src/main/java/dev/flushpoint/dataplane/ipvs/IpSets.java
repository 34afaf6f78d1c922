package dev.flushpoint.dataplane.ipvs;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Splitter;
import com.google.common.net.InetAddresses;
import dev.flushpoint.dataplane.evaluate.Packet;
import dev.flushpoint.dataplane.evaluate.Step;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.Tools;
import dev.flushpoint.dataplane.rules.AddressRanges;
import dev.flushpoint.dataplane.rules.Client;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.RuleParseException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** kube-proxy's ipsets of one family. Their entries also show which virtual servers are kube-proxy's. */
record IpSets(Map<String, IpSet> byName) {
    private static final String KINDS =
            "(LOOP-BACK|CLUSTER-IP|EXTERNAL-IP|LOAD-BALANCER|NODE-PORT|HEALTH-CHECK-NODE|IPVS-IPS)[-A-Z]*";

    /** @param definition the rest of the set's "create" line */
    record IpSet(String definition, Set<String> entries) {}

    /** Reads only kube-proxy's sets, because other owners' sets may be huge or too new for this ipset. */
    static IpSets read(Tools tools, IpFamily family) {
        String saves = tools.run("ipset", "list", "-name")
                .lines()
                .filter(name -> name.matches(prefix(family) + KINDS))
                .map(name -> "save " + name + "\n")
                .collect(Collectors.joining());
        return parse(saves.isEmpty() ? "" : tools.run(List.of("ipset", "restore"), saves));
    }

    static IpSets parse(String saved) {
        if (!saved.isEmpty() && !saved.endsWith("\n")) {
            throw new RuleParseException("a whole line", saved.substring(saved.lastIndexOf('\n') + 1));
        }
        Map<String, IpSet> sets = new TreeMap<>();
        saved.lines().forEach(line -> {
            List<String> words = Splitter.on(' ').limit(3).splitToList(line);
            IpSet known = words.size() == 3 ? sets.get(words.get(1)) : null;
            if (words.size() == 3 && words.getFirst().equals("create")) {
                sets.put(words.get(1), new IpSet(words.get(2), new TreeSet<>()));
            } else if (known != null && words.getFirst().equals("add")) {
                known.entries.add(words.get(2));
            } else {
                throw new RuleParseException("a set, or an entry of a declared one", line);
            }
        });
        return new IpSets(sets);
    }

    private static String prefix(IpFamily family) {
        return family == IpFamily.IPv4 ? "KUBE-" : "KUBE-6-";
    }

    long entryCount() {
        return byName.values().stream().mapToLong(set -> set.entries.size()).sum();
    }

    boolean hasSourceRanges(Frontend server) {
        return holds("LOAD-BALANCER-FW", server.family(), entry(server));
    }

    /** What an iptables rule's match on a set means. */
    Optional<Step> match(String name, String fields) {
        IpSet set = byName.get(name);
        if (set == null) {
            return Optional.empty();
        }
        Function<Packet, String> key = packet -> entry(packet.to().asAddress());
        Function<Packet, String> address =
                packet -> InetAddresses.toAddrString(packet.to().address());
        return Optional.ofNullable(
                switch (fields) {
                    case "dst" ->
                        new Step.Match(packet -> set.entries.contains(
                                        Integer.toString(packet.to().port()))
                                || set.entries.contains(address.apply(packet)));
                    case "dst,dst" -> new Step.Match(packet -> set.entries.contains(key.apply(packet)));
                    // The node's own connection to a ClusterIP has that address as its source.
                    case "src,dst" ->
                        new Step.Match(
                                packet -> packet.client() == Client.NODE && set.entries.contains(key.apply(packet)));
                    case "dst,dst,src" ->
                        name.endsWith("LOOP-BACK")
                                ? new Step.Match(packet -> packet.client() == Client.BACKEND
                                        && set.entries.contains(key.apply(packet) + "," + address.apply(packet)))
                                : new Step.SourceMatch(
                                        packet -> sources(set, packet.to().asAddress()));
                    default -> null;
                });
    }

    private static AddressRanges sources(IpSet set, Frontend server) {
        String start = entry(server) + ",";
        return AddressRanges.parse(
                server.family(),
                set.entries.stream()
                        .filter(entry -> entry.startsWith(start))
                        .map(entry -> entry.substring(start.length()))
                        .toList());
    }

    /** The frontend of a virtual server. Empty for a server that is not kube-proxy's, or is no longer wanted. */
    Optional<Frontend> frontendOf(Frontend server) {
        IpFamily family = server.family();
        if (Stream.of("CLUSTER-IP", "EXTERNAL-IP", "EXTERNAL-IP-LOCAL", "LOAD-BALANCER")
                .anyMatch(set -> holds(set, family, entry(server)))) {
            return Optional.of(server);
        }
        boolean nodePort = server.protocol() == Frontend.Protocol.SCTP
                ? holds("NODE-PORT-SCTP-HASH", family, entry(server))
                : holds("NODE-PORT-" + server.protocol(), family, Integer.toString(server.port()));
        return nodePort ? Optional.of(new Frontend(family, server.protocol(), null, server.port())) : Optional.empty();
    }

    private static String entry(Frontend server) {
        return InetAddresses.toAddrString(requireNonNull(server.address())) + ","
                + server.protocol().name().toLowerCase(Locale.ROOT) + ":" + server.port();
    }

    private boolean holds(String kind, IpFamily family, String entry) {
        IpSet set = byName.get(prefix(family) + kind);
        return set != null && set.entries.contains(entry);
    }

    /** The sets are emptied and not destroyed, because another owner's rule may refer to a set. */
    String flushScript() {
        return byName.keySet().stream().map(name -> "flush " + name + "\n").collect(Collectors.joining());
    }

    String restoreScript(IpSets now) {
        StringBuilder script = new StringBuilder();
        byName.forEach((name, set) -> {
            if (!now.byName.containsKey(name)) {
                script.append("create " + name + " " + set.definition + "\n");
            }
            set.entries.forEach(entry -> script.append("add " + name + " " + entry + "\n"));
        });
        return script.toString();
    }
}
