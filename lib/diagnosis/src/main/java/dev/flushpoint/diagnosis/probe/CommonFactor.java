package dev.flushpoint.diagnosis.probe;

import dev.flushpoint.api.diagnosis.Attempts.Share;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.commons.statistics.distribution.HypergeometricDistribution;

/** Finds what failures have in common, and claims it only beyond chance. */
public final class CommonFactor {
    /** How often a factor may be claimed for failures that are spread at random, for each kind of factor. */
    private static final double CHANCE = 0.0002;

    private CommonFactor() {}

    /**
     * The shares of one kind that fail more than the others.
     *
     * @param chance of so many failures in the first of them, if that share did not matter
     */
    public record Found(List<Share> shares, Share rest, double chance) {
        public int sent() {
            return shares.stream().mapToInt(Share::sent).sum();
        }

        public int failed() {
            return shares.stream().mapToInt(Share::failed).sum();
        }
    }

    /** Takes the least likely share out again and again, for as long as that is beyond chance among the rest. */
    public static Optional<Found> among(List<Share> all) {
        List<Share> rest = new ArrayList<>(all);
        List<Share> found = new ArrayList<>();
        double first = 1;
        while (rest.size() > 1) {
            Share total = sum(rest);
            Share worst = Collections.min(rest, Comparator.comparingDouble(share -> chance(share, total)));
            double chance = chance(worst, total) * rest.size();
            if (chance >= CHANCE) {
                break;
            }
            first = Math.min(first, chance);
            found.add(worst);
            rest.remove(worst);
        }
        return found.isEmpty() ? Optional.empty() : Optional.of(new Found(found, sum(rest), first));
    }

    /** Of shares that stand in an order, the adjacent ones that together fail more than the others. */
    public static Optional<Found> adjacent(List<Share> all) {
        Share total = sum(all);
        int ranges = all.size() * (all.size() + 1) / 2;
        return IntStream.range(0, all.size())
                .boxed()
                .flatMap(first -> IntStream.rangeClosed(first + 1, all.size()).mapToObj(end -> all.subList(first, end)))
                .map(range -> new Found(
                        range,
                        sum(all.stream().filter(share -> !range.contains(share)).toList()),
                        chance(sum(range), total) * ranges))
                .filter(found -> found.chance < CHANCE)
                .min(Comparator.comparingDouble(Found::chance));
    }

    static Share sum(List<Share> shares) {
        return shares.stream().reduce(new Share("", 0, 0, 0), Share::plus);
    }

    /** Fisher's exact test: the chance that at least so many of all failures fall into this share. */
    private static double chance(Share share, Share total) {
        return share.failed() == 0
                ? 1
                : HypergeometricDistribution.of(total.sent(), total.failed(), share.sent())
                        .survivalProbability(share.failed() - 1);
    }
}
