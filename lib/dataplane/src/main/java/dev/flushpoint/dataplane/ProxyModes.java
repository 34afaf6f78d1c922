package dev.flushpoint.dataplane;

import dev.flushpoint.dataplane.copy.CopyFormat;
import dev.flushpoint.dataplane.copy.RuleCopy;
import dev.flushpoint.dataplane.iptables.Iptables;
import dev.flushpoint.dataplane.iptables.IptablesFormat;
import dev.flushpoint.dataplane.iptables.IptablesMode;
import dev.flushpoint.dataplane.ipvs.IpvsMode;
import dev.flushpoint.dataplane.linux.Interfaces;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.Tools;
import dev.flushpoint.dataplane.nftables.Nftables;
import dev.flushpoint.dataplane.nftables.NftablesFormat;
import dev.flushpoint.dataplane.nftables.NftablesMode;
import dev.flushpoint.dataplane.rules.ProxyMode;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Opens a proxy mode by name, and finds other modes' leftover rules, with one kube-proxy's tools. */
public record ProxyModes(Tools tools) {
    /** @param name as kube-proxy's /proxyMode gives it */
    public ProxyMode named(String name) {
        return switch (name) {
            case "iptables" -> IptablesMode.detect(tools);
            case "nftables" -> new NftablesMode(tools);
            case "ipvs" -> new IpvsMode(IptablesMode.detect(tools));
            default -> throw new IllegalArgumentException("'" + name + "' is not a proxy mode");
        };
    }

    /** A copy of the mode's rules, if the kernel announces every change to them. */
    public Optional<RuleCopy> copy(ProxyMode mode, RuleCopy.Changes changes, MonotonicClock clock) {
        List<CopyFormat> formats = Stream.of(IpFamily.values())
                .map(mode::open)
                .flatMap(dataplane -> Stream.<CopyFormat>ofNullable(
                        switch (dataplane) {
                            case Nftables nft -> new NftablesFormat(nft);
                            case Iptables iptables
                            when iptables.backend() == Iptables.Backend.nft -> new IptablesFormat(iptables);
                            default -> null;
                        }))
                .toList();
        Optional<RuleCopy> copy =
                formats.isEmpty() ? Optional.empty() : Optional.of(new RuleCopy(formats, tools, changes, clock));
        copy.filter(_ -> mode instanceof NftablesMode).ifPresent(Nftables::readLargeTablesFrom);
        return copy;
    }

    /** Describes the rules that an earlier kube-proxy left in another mode or backend, which may still take traffic. */
    public List<String> leftovers(ProxyMode active, Set<IpFamily> families) {
        List<String> found = new ArrayList<>();
        otherBackends(active, families)
                .forEach(backend -> found.add("iptables-" + backend + " holds a KUBE-SERVICES chain"));
        families.stream()
                .sorted()
                .map(new NftablesMode(tools)::open)
                .filter(table -> !(active instanceof NftablesMode) && table.exists())
                .forEach(table -> found.add("nftables holds a table " + table.table()));
        if (!(active instanceof IpvsMode)
                && Interfaces.index(IpvsMode.INTERFACE).isPresent()) {
            found.add("the interface " + IpvsMode.INTERFACE + " exists");
        }
        return found;
    }

    /** The iptables backends that hold Service rules although the active mode does not write to them. */
    public List<String> otherBackends(ProxyMode active, Set<IpFamily> families) {
        return Stream.of(Iptables.Backend.values())
                .filter(backend -> !active.iptablesBackend().equals(Optional.of(backend.name()))
                        && families.stream().anyMatch(family -> new Iptables(tools, family, backend).holdsServices()))
                .map(Enum::name)
                .toList();
    }
}
