package dev.flushpoint.dataplane.trace;

import com.google.common.base.Splitter;
import com.google.common.net.InetAddresses;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.Tools;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Searches for rules that drop ARP or neighbour discovery. Those packets carry no marker, so a trace never shows them.
 */
public record NeighbourRules(Tools tools) {

    /**
     * The rules that could keep one neighbour's answers from arriving: they name no other interface and no other
     * address. An earlier rule may accept the packets, so each is a likely cause and no more.
     */
    public Stream<FoundRule> dropping(InetAddress neighbour, String device) {
        Stream<FoundRule> all = IpFamily.of(neighbour) == IpFamily.IPv4
                ? inNftables("arp", ".*")
                : Stream.concat(inIptables("ip6tables-nft"), inNftables("inet", "icmpv6|ipv6-icmp"));
        return all.filter(rule -> fits(rule.words(), neighbour, device));
    }

    private static boolean fits(List<String> words, InetAddress neighbour, String device) {
        for (int i = 0; i + 1 < words.size(); i++) {
            String value = words.get(i + 1);
            boolean negated = value.equals("!=") || (i > 0 && words.get(i - 1).equals("!"));
            boolean otherDevice = words.get(i).matches("-[io]|[io]if(name)?")
                    && !value.matches("[{@].*")
                    && !(value.matches(".*[+*]")
                            ? device.startsWith(value.substring(0, value.length() - 1))
                            : device.equals(value));
            boolean otherAddress = InetAddresses.isInetAddress(value)
                    && !InetAddresses.forString(value).equals(neighbour);
            if (!negated && (otherDevice || otherAddress)) {
                return false;
            }
        }
        return true;
    }

    private Stream<FoundRule> inIptables(String store) {
        return RuleLookup.listing(tools, store, "-t", "filter", "-S")
                .map(line -> Splitter.on(' ').limit(3).splitToList(line))
                .filter(words -> words.size() == 3 && words.getFirst().equals("-A"))
                .map(words -> FoundRule.iptables(store, "filter", words.get(1), words.get(2), 0))
                .filter(rule -> rule.has("ipv6-icmp|58") && rule.has("DROP|REJECT"));
    }

    private Stream<FoundRule> inNftables(String family, String protocol) {
        List<FoundRule> found = new ArrayList<>();
        String table = "";
        String chain = "";
        for (String line : RuleLookup.listing(tools, "nft", "--stateless", "list ruleset " + family)
                .map(String::strip)
                .toList()) {
            if (line.startsWith("table ")) {
                table = line.replaceAll("^table | \\{.*", "");
            } else if (line.startsWith("chain ")) {
                chain = line.replaceAll("^chain | \\{.*", "");
            }
            FoundRule rule = new FoundRule(FoundRule.NFT, table, chain, line, 0, false, null);
            if (rule.has(protocol) && rule.has("drop;?|reject")) {
                found.add(rule);
            }
        }
        return found.stream();
    }
}
