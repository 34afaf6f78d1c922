package dev.flushpoint.dataplane.evaluate;

import dev.flushpoint.dataplane.rules.AddressRanges;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Runs one packet through chains, along every branch that it could take, and collects where it ends. */
final class PacketWalk {
    private final Function<String, List<List<Step>>> chains;
    private final List<Ending> endings = new ArrayList<>();
    private final List<Branch> accepted = new ArrayList<>();
    private final List<Step> passed = new ArrayList<>();

    /** @param share of the new connections; 0 for a client that has been here before */
    private record Branch(Packet packet, double share) {}

    /**
     * @param step a Dnat, an Unknown, or the verdict; ACCEPT if the packet passed every hook
     * @param chain where that step is
     */
    record Ending(Packet packet, double share, Step step, String chain) {}

    /**
     * One rule's surroundings, which receive the packets that go on to the next rule and those that leave the chain.
     */
    private record Place(String chain, List<Branch> next, List<Branch> returned) {}

    PacketWalk(Function<String, List<List<Step>>> chains, List<String> hooks, Packet packet) {
        this.chains = chains;
        List<Branch> open = List.of(new Branch(packet, 1));
        for (String hook : hooks) {
            for (Branch branch : open) {
                List<Branch> returned = enter(new Step.Jump(hook, true), branch);
                accepted.addAll(returned);
            }
            open = accepted.isEmpty() ? List.of() : List.copyOf(merged(accepted));
            accepted.clear();
        }
        open.forEach(branch -> endings.add(new Ending(branch.packet, branch.share, Step.Verdict.ACCEPT, "")));
    }

    List<Ending> endings() {
        return endings;
    }

    /** The jumps and map lookups that any branch took, in order. */
    List<Step> passed() {
        return passed;
    }

    /** Returns the branches that come back from the chain. */
    private List<Branch> enter(Step.Jump jump, Branch branch) {
        passed.add(jump);
        List<Branch> returned = new ArrayList<>();
        List<Branch> open = List.of(branch);
        for (List<Step> rule : chains.apply(jump.chain())) {
            if (open.isEmpty()) {
                break;
            }
            Place place = new Place(jump.chain(), new ArrayList<>(), returned);
            for (Branch each : open) {
                apply(rule, 0, each, place);
            }
            open = merged(place.next);
        }
        returned.addAll(open);
        return merged(returned);
    }

    private void apply(List<Step> rule, int from, Branch branch, Place place) {
        Packet packet = branch.packet;
        int index = from;
        while (index < rule.size() && rule.get(index) instanceof Step.Match match) {
            index = match.test().test(packet) ? index + 1 : rule.size();
        }
        if (index == rule.size()) {
            place.next.add(branch);
            return;
        }
        switch (rule.get(index)) {
            case Step.SourceMatch match -> {
                AddressRanges others = packet.sources().without(match.ranges().apply(packet));
                AddressRanges matching = packet.sources().without(others);
                if (!matching.isEmpty()) {
                    apply(rule, index + 1, new Branch(packet.withSources(matching), branch.share), place);
                }
                if (!others.isEmpty()) {
                    place.next.add(new Branch(packet.withSources(others), branch.share));
                }
            }
            case Step.Chance(double probability) -> {
                apply(
                        rule,
                        probability > 0 ? index + 1 : rule.size(),
                        new Branch(packet, branch.share * probability),
                        place);
                if (probability < 1) {
                    place.next.add(new Branch(packet, branch.share * (1 - probability)));
                }
            }
            case Step.AffinityLookup(String list) -> {
                // A known client is followed only through this rule, which shows whether the rule leads to its backend.
                Place aside = new Place(place.chain, new ArrayList<>(), new ArrayList<>());
                apply(rule, index + 1, new Branch(packet.withFoundIn(list), 0), aside);
                place.next.add(branch);
            }
            case Step.Change step ->
                apply(rule, index + 1, new Branch(step.change().apply(packet), branch.share), place);
            case Step.Choice(List<Step> options) ->
                options.forEach(
                        option -> apply(List.of(option), 0, new Branch(packet, branch.share / options.size()), place));
            case Step.MapLookup lookup -> {
                Step found = lookup.step().apply(packet);
                if (found != Step.Verdict.CONTINUE) {
                    passed.add(lookup);
                }
                apply(List.of(found), 0, branch, place);
            }
            case Step.Jump jump -> (jump.returns() ? place.next : place.returned).addAll(enter(jump, branch));
            case Step.Verdict.CONTINUE -> place.next.add(branch);
            case Step.Verdict.RETURN -> place.returned.add(branch);
            case Step.Verdict.ACCEPT -> accepted.add(branch);
            case Step.Dnat dnat ->
                endings.add(new Ending(packet.translatedTo(dnat.backend()), branch.share, dnat, place.chain));
            case Step last -> endings.add(new Ending(packet, branch.share, last, place.chain));
        }
    }

    /** Without this, each backend's chain that has been emptied would double the branches. */
    private static List<Branch> merged(List<Branch> branches) {
        if (branches.size() < 2) {
            return branches;
        }
        Map<Packet, Double> shares = new LinkedHashMap<>();
        branches.forEach(branch -> shares.merge(branch.packet, branch.share, Double::sum));
        return shares.entrySet().stream()
                .map(entry -> new Branch(entry.getKey(), entry.getValue()))
                .toList();
    }
}
