package dev.flushpoint.cli.view;

import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.Attempts;
import dev.flushpoint.api.diagnosis.Attempts.Share;
import java.util.List;
import java.util.Locale;

/** Draws a diagnosis's counted connections, with a bar for the share that failed. */
public final class AttemptsReport {
    private static final int BAR = 30;

    private AttemptsReport() {}

    public static String sofar(Attempts attempts) {
        return "So far %d of %d connections have failed.".formatted(attempts.failed(), attempts.sent());
    }

    /** Over time if that took more than a moment, and by backend. */
    static List<Section.Listing> of(Attempts attempts, int mostBackends) {
        List<Share> times = attempts.seconds().stream()
                .filter(_ -> attempts.seconds().size() > 3)
                .map(share -> share.named("from " + share.name() + "s"))
                .toList();
        return List.of(
                bars("Failed connections over time", times),
                bars(
                        "Failed connections by backend, the worst first",
                        attempts.backends().stream().limit(mostBackends).toList()));
    }

    private static Section.Listing bars(String title, List<Share> shares) {
        int width = shares.stream().mapToInt(share -> share.name().length()).reduce(1, Math::max);
        double worst = shares.stream().mapToDouble(AttemptsReport::rate).max().orElse(0);
        return new Section.Listing(
                title,
                shares.stream()
                        .map(share -> Text.printable(String.format(
                                        Locale.ROOT,
                                        "  %-" + width + "s %5d of %-5d %9s  %s",
                                        share.name(),
                                        share.failed(),
                                        share.sent(),
                                        share.failed() == share.sent()
                                                ? "-"
                                                : String.format(Locale.ROOT, "%.1f ms", share.medianMicros() / 1_000.0),
                                        "#".repeat(worst == 0 ? 0 : (int) Math.ceil(BAR * rate(share) / worst)))
                                .stripTrailing()))
                        .toList());
    }

    private static double rate(Share share) {
        return (double) share.failed() / share.sent();
    }
}
