package dev.flushpoint.dataplane.iptables;

import com.google.common.base.Splitter;
import dev.flushpoint.dataplane.evaluate.Packet;
import dev.flushpoint.dataplane.evaluate.Step;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.AddressRanges;
import dev.flushpoint.dataplane.rules.Client;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.RuleParseException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Turns one iptables rule into the evaluator's steps. */
final class RuleParser {
    /** Options that change nothing about where a new connection ends. Each takes one value. */
    private static final Set<String> IGNORED =
            Set.of("-m", "--comment", "--nfacct-name", "--name", "--seconds", "--mask");

    private final Table table;
    private final String chain;
    private final Rule rule;
    private final IpFamily family;
    private final IpSetMatcher sets;
    private final Iterator<String> words;
    private final List<Step> steps = new ArrayList<>();
    private boolean understood = true;

    RuleParser(Table table, String chain, Rule rule, IpFamily family, IpSetMatcher sets) {
        this.table = table;
        this.chain = chain;
        this.rule = rule;
        this.family = family;
        this.sets = sets;
        words = rule.words().iterator();
    }

    /** With an unknown option, the known matches still decide which packets that concerns. */
    List<Step> parse() {
        Step target = Step.Verdict.CONTINUE;
        try {
            while (words.hasNext()) {
                String word = words.next();
                if (word.equals("-j") || word.equals("-g")) {
                    target = target(words.next(), word.equals("-j"));
                    break;
                }
                boolean negated = word.equals("!");
                option(negated ? words.next() : word, negated);
            }
        } catch (IllegalArgumentException | NoSuchElementException | RuleParseException otherForm) {
            understood = false;
        }
        steps.add(understood ? target : unknown());
        return steps;
    }

    private Step unknown() {
        return new Step.Unknown("-A " + chain + " " + rule.text());
    }

    private void option(String name, boolean negated) {
        switch (name) {
            case "-s" -> steps.add(source(words.next(), negated));
            case "-i" -> steps.add(sourceInterface(words.next(), negated));
            case "--physdev-is-in" -> steps.add(Step.Match.fromPod(negated));
            case "--mode" -> understood &= words.next().equals("random");
            case "--probability" -> {
                double probability = Double.parseDouble(words.next());
                steps.add(new Step.Chance(negated ? 1 - probability : probability));
            }
            case "--rcheck", "--set" -> {
                String list = rule.option("--name").orElseThrow();
                understood &= !negated;
                steps.add(
                        name.equals("--set")
                                ? new Step.Change(packet -> packet.withAddedTo(list))
                                : new Step.AffinityLookup(list));
            }
            case "--match-set" -> {
                Optional<Step> match = sets.match(words.next(), words.next()).filter(_ -> !negated);
                understood &= match.isPresent();
                match.ifPresent(steps::add);
            }
            case "-d", "-p", "--dport", "--dst-type", "--src-type", "--ctstate", "--mark" ->
                steps.add(Step.Match.of(negated, test(name, words.next())));
            case "--reap", "--rsource" -> {}
            default -> {
                if (IGNORED.contains(name)) {
                    words.next();
                } else {
                    understood = false;
                }
            }
        }
    }

    private Predicate<Packet> test(String option, String value) {
        return switch (option) {
            case "-d" -> {
                AddressRanges range = AddressRanges.parse(family, List.of(value));
                yield packet -> range.contains(packet.to().address());
            }
            case "-p" -> {
                Frontend.Protocol protocol = Frontend.Protocol.of(value).orElse(null);
                yield packet -> packet.to().protocol() == protocol;
            }
            case "--dport" -> {
                List<Integer> ports = Splitter.on(':')
                        .splitToStream(value)
                        .map(Integer::valueOf)
                        .toList();
                yield packet ->
                        packet.to().port() >= ports.getFirst() && packet.to().port() <= ports.getLast();
            }
            case "--ctstate" -> packet -> value.contains("NEW") || (packet.translated() && value.contains("DNAT"));
            case "--mark" -> {
                Mark mark = Mark.parse(value);
                yield packet -> (packet.mark() & mark.mask) == mark.value;
            }
            default -> {
                understood &= value.equals("LOCAL");
                yield packet -> !value.equals("LOCAL")
                        || (option.equals("--dst-type") ? packet.to().local() : packet.client() == Client.NODE);
            }
        };
    }

    /** What a source address stands for depends on the chain. */
    private Step source(String value, boolean negated) {
        if (chain.startsWith("KUBE-FW-")) {
            return Step.SourceMatch.of(negated, AddressRanges.parse(family, List.of(value)));
        }
        if (chain.startsWith("KUBE-SEP-")) {
            return Step.Match.fromBackend(negated);
        }
        boolean loopback = value.equals("127.0.0.0/8") || value.equals("::1/128");
        return loopback ? Step.Match.of(negated, _ -> false) : Step.Match.fromPod(negated);
    }

    private static Step sourceInterface(String name, boolean negated) {
        return name.equals("lo") ? Step.Match.of(negated, _ -> false) : Step.Match.fromPod(negated);
    }

    private Step target(String name, boolean returns) {
        return switch (name) {
            case "ACCEPT", "DROP", "REJECT", "RETURN", "MASQUERADE" -> Step.Verdict.valueOf(name);
            case "LOG", "NFLOG", "TRACE" -> Step.Verdict.CONTINUE;
            case "DNAT" ->
                new Step.Dnat(Frontend.backend(rule.option("--to-destination").orElseThrow()));
            case "MARK" -> {
                Mark mark = Mark.parse(rule.option("--set-xmark").orElseThrow());
                yield new Step.Change(packet -> packet.withMark((packet.mark() & ~mark.mask) ^ mark.value));
            }
            default -> Ownership.owned(table, name) ? new Step.Jump(table.name() + " " + name, returns) : unknown();
        };
    }

    private record Mark(long value, long mask) {
        /** Parses {@code 0x4000} or {@code 0x4000/0x4000}. */
        static Mark parse(String text) {
            List<Long> parts =
                    Splitter.on('/').splitToStream(text).map(Long::decode).toList();
            return new Mark(parts.getFirst(), parts.size() == 1 ? 0xffffffffL : parts.getLast());
        }
    }
}
