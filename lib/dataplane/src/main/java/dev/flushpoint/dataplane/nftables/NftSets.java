package dev.flushpoint.dataplane.nftables;

import com.google.common.base.Splitter;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.AddressRanges;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.RuleParseException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The sets and maps of kube-proxy's table, each parsed when a rule first needs it. */
final class NftSets {
    private final IpFamily family;
    private final NftTable table;
    private final Map<String, Map<Frontend, String>> byFrontend = new HashMap<>();
    private final Map<String, AddressRanges> byAddress = new HashMap<>();

    NftSets(IpFamily family, NftTable table) {
        this.family = family;
        this.table = table;
    }

    /** The elements of a set or map whose keys end in a protocol and a port. */
    Map<Frontend, String> frontends(String name) {
        return byFrontend.computeIfAbsent(name, _ -> {
            Map<Frontend, String> elements = new HashMap<>();
            table.elements(name)
                    .forEach((key, text) -> frontend(family, key).ifPresent(each -> elements.put(each, text)));
            return elements;
        });
    }

    /** @throws IllegalArgumentException if the set holds something other than addresses */
    AddressRanges addresses(String name) {
        return byAddress.computeIfAbsent(
                name, _ -> AddressRanges.parse(family, table.elements(name).keySet()));
    }

    /** The destination that a key names, if it does. A key of four parts starts with a source address. */
    static Optional<Frontend> frontend(IpFamily family, String key) {
        List<String> parts = Splitter.on(" . ").splitToList(key).reversed();
        try {
            return parts.size() < 2
                    ? Optional.empty()
                    : Optional.of(
                            Frontend.parse(family, parts.get(1), parts.size() > 2 ? parts.get(2) : null, parts.get(0)));
        } catch (RuleParseException otherKind) {
            return Optional.empty();
        }
    }
}
