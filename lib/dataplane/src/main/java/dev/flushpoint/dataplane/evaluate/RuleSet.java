package dev.flushpoint.dataplane.evaluate;

import dev.flushpoint.dataplane.rules.Client;
import java.util.List;
import java.util.Optional;

/** kube-proxy's chains in one mode and family. Other owners' chains are not part of it. */
public interface RuleSet {
    /**
     * The chains at which a connection enters the rules, in the kernel's order, for as long as it is not translated.
     */
    List<String> hooks(Client client, Destination to);

    /** Whether one of the {@link #hooks} is there to lead to the {@link #dispatch} chain. */
    boolean isNatHook(String chain);

    /** The chain that looks the Service up. */
    String dispatch();

    /** The chain that a translated connection passes before it leaves. */
    String postrouting();

    /** A chain's rules. Those that cannot match a connection to this destination may be left out. */
    List<List<Step>> rules(String chain, Destination to);

    /** How a path names a chain. Empty for one that a path does not show, such as a single backend's. */
    Optional<String> describe(String chain);
}
