package dev.flushpoint.dataplane.evaluate;

import dev.flushpoint.dataplane.rules.Client;
import java.util.List;
import java.util.Optional;

/** kube-proxy's chains in one mode and family. Other owners' chains are not part of it. */
public interface RuleSet {
    /**
     * The chains at which a connection enters the rules, in the kernel's order, for as long as it is not translated.
     * The name of the one that should lead to the {@link #dispatch} chain, and of no other, starts with "nat".
     */
    List<String> hooks(Client client, Destination to);

    /** The chain that looks the Service up. */
    String dispatch();

    /** The chain that a translated connection passes before it leaves. */
    String postrouting();

    /** A chain's rules. Those that cannot match a connection to this destination may be left out. */
    List<List<Step>> rules(String chain, Destination to);

    /** How a path names a chain. Empty for one that a path does not show, such as a single backend's. */
    Optional<String> describe(String chain);
}
