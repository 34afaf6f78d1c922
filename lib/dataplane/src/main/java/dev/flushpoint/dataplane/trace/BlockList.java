package dev.flushpoint.dataplane.trace;

import com.google.common.net.InetAddresses;
import dev.flushpoint.dataplane.linux.Tools;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A named set that holds one address as an element of its own, and that only rules which drop packets use. */
public record BlockList(FoundRule rule, String name, InetAddress element) {
    private static final String DROPS = "DROP|REJECT|drop|reject";

    /**
     * The set by which a rule drops the packets of this address. Empty if the rule does more than look the address up
     * in one set, if the address is in a range, or if another rule gives the set a different meaning.
     *
     * @param source whether the address is the packet's source
     */
    public static Optional<BlockList> of(FoundRule rule, InetAddress address, boolean source, Tools tools) {
        String lookup = rule.nft()
                ? "ip6? %s @(%s)".formatted(source ? "saddr" : "daddr", RuleLookup.PLAIN_NAME)
                : "(?<!! )--match-set (%s) %s".formatted(RuleLookup.PLAIN_NAME, source ? "src" : "dst");
        Matcher set = Pattern.compile(lookup + "(?= )").matcher(String.join(" ", rule.keywords()));
        long lookups = rule.keywords().stream()
                .filter(word -> word.matches("mark|--mark|--match-set|@.+"))
                .count();
        return Optional.of(set)
                .filter(_ -> rule.editable() && lookups == 1 && set.find())
                .map(_ -> new BlockList(rule, set.group(1), address))
                .filter(list -> rule.nft() ? list.confirmedInNftables(tools) : list.confirmedInIpset(tools));
    }

    private boolean confirmedInNftables(Tools tools) {
        return RuleLookup.listing(tools, "nft", "get element " + nftElement())
                        .anyMatch(line -> line.matches(".*elements = \\{ " + Pattern.quote(address()) + " .*"))
                && users(RuleLookup.listing(tools, "nft", "--terse", "list table " + rule.table()), "@" + name)
                        .allMatch(BlockList::dropsMembers);
    }

    private boolean confirmedInIpset(Tools tools) {
        List<FoundRule> users = users(RuleLookup.listing(tools, rule.store(), "-t", rule.table(), "-S"), name)
                .toList();
        List<String> set = RuleLookup.listing(tools, "ipset", "list", name).toList();
        return users.stream().allMatch(BlockList::dropsMembers)
                && set.contains("References: " + users.size())
                && set.stream().anyMatch(line -> (line + " ").startsWith(address() + " "));
    }

    private Stream<FoundRule> users(Stream<String> listing, String word) {
        return listing.map(line -> new FoundRule(rule.store(), rule.table(), "", line, 0, false, null))
                .filter(other -> other.matchesMarkOrSet() && other.keywords().contains(word));
    }

    private static boolean dropsMembers(FoundRule user) {
        return user.has(DROPS) && !String.join(" ", user.keywords()).matches(".*(!= @|! --match-set).*");
    }

    /** The command that takes the element out. */
    public List<String> removal() {
        return rule.nft() ? List.of("nft", "delete element " + nftElement()) : List.of("ipset", "del", name, address());
    }

    private String nftElement() {
        return "%s %s { %s }".formatted(rule.table(), name, address());
    }

    private String address() {
        return InetAddresses.toAddrString(element);
    }
}
