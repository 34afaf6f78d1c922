package dev.flushpoint.dataplane.trace;

import com.google.common.base.Splitter;
import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.primitives.Ints;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NetworkNamespace;
import dev.flushpoint.dataplane.linux.TableFingerprints;
import dev.flushpoint.dataplane.linux.Tools;
import dev.flushpoint.dataplane.network.Prefix;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiPredicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The counters of iptables-legacy, which a trace cannot see into. A rule has probably matched a packet if its counter
 * rose meanwhile, the packet can reach it, and none of its addresses, ports and interfaces rules the packet out.
 */
public final class LegacyCounters {
    private static final Pattern POLICY = Pattern.compile(":(\\S+) (DROP) \\[(\\d+):\\d+]");
    private static final Pattern RULE = Pattern.compile("\\[(\\d+):\\d+] -A (\\S+) (.*)");

    private final String store;
    /** In the order of the dump. */
    private final Map<Entry, Long> packets = new LinkedHashMap<>();

    /** Each rule's number in its chain. Of two equal rules, the first decides. */
    private final Map<Entry, Integer> positions = new HashMap<>();

    /** @param text null for the chain's policy */
    private record Entry(
            String table, String chain, @Nullable String text) {}

    /** A packet at one point of a hook. An interface's name is empty if the packet has none there. */
    public record Form(Tuple flow, String in, String out) {}

    /** @param entrance the rule of the built-in chain through which the packet came to this one, or the rule itself */
    public record Match(FoundRule rule, FoundRule entrance) {}

    /** @param dump what {@code iptables-save -c} printed */
    LegacyCounters(IpFamily family, String dump) {
        store = store(family);
        String table = "";
        Map<List<String>, Integer> lengths = new HashMap<>();
        for (String line : dump.lines().toList()) {
            Matcher policy = POLICY.matcher(line);
            Matcher rule = RULE.matcher(line);
            if (line.startsWith("*")) {
                table = line.substring(1);
            } else if (policy.matches()) {
                packets.put(new Entry(table, policy.group(1), null), Long.valueOf(policy.group(3)));
            } else if (rule.matches()) {
                Entry entry = new Entry(table, rule.group(2), rule.group(3));
                packets.merge(entry, Long.valueOf(rule.group(1)), Long::sum);
                positions.putIfAbsent(entry, lengths.merge(List.of(table, entry.chain()), 1, Integer::sum));
            }
        }
    }

    /**
     * @param tools run in the namespace, and only if it has a legacy table
     * @throws SystemException if it has one, and the tool is missing
     */
    public static LegacyCounters read(NetworkNamespace namespace, IpFamily family, Tools tools) {
        boolean used = namespace.call(() -> FoundRule.IPTABLES_TABLES.stream()
                .anyMatch(table -> TableFingerprints.legacyTableExists(family, table)));
        return new LegacyCounters(family, used ? tools.run(store(family) + "-save", "-c") : "");
    }

    private static String store(IpFamily family) {
        return family == IpFamily.IPv4 ? "iptables-legacy" : "ip6tables-legacy";
    }

    private FoundRule rule(Entry entry) {
        return FoundRule.iptables(store, entry.table(), entry.chain(), entry.text(), positions.getOrDefault(entry, 0));
    }

    /**
     * The rules and dropping policies of one hook that the packet probably met, in the order that it met them.
     *
     * @param forms the packet before and after any NAT in this hook
     */
    public List<Match> matchesSince(LegacyCounters before, Hook hook, List<Form> forms) {
        return matches(hook, forms, (entry, count) -> count > before.packets.getOrDefault(entry, count));
    }

    /** The nat rules of one hook that the packet could reach and match, whatever their counters. */
    public Stream<FoundRule> reachable(Hook hook, List<Form> forms) {
        return matches(hook, forms, (entry, _) -> entry.table().equals("nat")).stream()
                .map(Match::rule);
    }

    private List<Match> matches(Hook hook, List<Form> forms, BiPredicate<Entry, Long> counted) {
        ListMultimap<List<String>, FoundRule> possible = ArrayListMultimap.create();
        packets.forEach((entry, count) -> {
            if (counted.test(entry, count)) {
                FoundRule rule = rule(entry);
                if (forms.stream().anyMatch(form -> mayMatch(rule.words(), form))) {
                    possible.put(List.of(entry.table(), entry.chain()), rule);
                }
            }
        });
        List<Match> matches = new ArrayList<>();
        for (String table : FoundRule.IPTABLES_TABLES) {
            possible.get(List.of(table, hook.builtInChain())).stream()
                    .sorted(Comparator.comparing(rule -> rule.text() == null))
                    .forEach(entrance -> follow(entrance, entrance, possible, matches));
        }
        return matches;
    }

    /** The kernel refuses a loop of jumps, so this ends. */
    private static void follow(
            FoundRule rule, FoundRule entrance, ListMultimap<List<String>, FoundRule> possible, List<Match> matches) {
        matches.add(new Match(rule, entrance));
        List<String> words = rule.words();
        int jump = Math.max(words.lastIndexOf("-j"), words.lastIndexOf("-g"));
        if (jump >= 0 && jump + 1 < words.size()) {
            possible.get(List.of(rule.table(), words.get(jump + 1)))
                    .forEach(next -> follow(next, entrance, possible, matches));
        }
    }

    /** A match that is not understood counts as met. */
    private static boolean mayMatch(List<String> words, Form form) {
        Tuple flow = form.flow();
        for (int i = 0; i + 1 < words.size(); i++) {
            String value = words.get(i + 1);
            String previous = i == 0 ? "" : words.get(i - 1);
            Optional<Boolean> met = switch (previous.equals("--comment") ? "" : words.get(i)) {
                case "-s" -> holds(value, flow.source().getAddress());
                case "-d" -> holds(value, flow.destination().getAddress());
                case "-i" -> Optional.of(names(value, form.in()));
                case "-o" -> Optional.of(names(value, form.out()));
                case "-p" -> Optional.of(value.matches(flow.protocol() == Tuple.TCP ? "tcp|6" : "udp|17"));
                case "--sport", "--sports" -> holds(value, flow.source().getPort());
                case "--dport", "--dports" -> holds(value, flow.destination().getPort());
                default -> Optional.empty();
            };
            if (met.equals(Optional.of(previous.equals("!")))) {
                return false;
            }
        }
        return true;
    }

    private static boolean names(String pattern, String device) {
        return pattern.endsWith("+")
                ? device.startsWith(pattern.substring(0, pattern.length() - 1))
                : device.equals(pattern);
    }

    private static Optional<Boolean> holds(String range, InetAddress address) {
        List<String> parts = Splitter.on('/').splitToList(range);
        return Optional.ofNullable(Ints.tryParse(parts.getLast()))
                .map(length -> new Prefix(InetAddress.ofLiteral(parts.getFirst()), length).contains(address));
    }

    private static Optional<Boolean> holds(String ports, int port) {
        return Optional.of(ports)
                .filter(_ -> ports.matches("[\\d:,]+"))
                .map(_ -> Splitter.on(',').splitToStream(ports).anyMatch(range -> {
                    List<String> ends = Splitter.on(':').splitToList(range);
                    return Integer.parseInt(ends.getFirst()) <= port && port <= Integer.parseInt(ends.getLast());
                }));
    }
}
