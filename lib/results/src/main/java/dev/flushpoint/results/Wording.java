package dev.flushpoint.results;

import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Figure;
import dev.flushpoint.api.ProxyInfo;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** How figures are written, so that every view writes them alike. */
public final class Wording {
    private Wording() {}

    /** As in {@code 7 of 128 (5.5%)}. A share is never rounded to 0% or to 100%. */
    public static String share(long part, long whole) {
        if (part == 0 || whole == 0) {
            return "%d of %d".formatted(part, whole);
        }
        BigDecimal percent = BigDecimal.valueOf(part * 100).divide(BigDecimal.valueOf(whole), new MathContext(2));
        String text = part < whole && percent.intValue() == 100
                ? "over 99"
                : percent.stripTrailingZeros().toPlainString();
        return "%d of %d (%s%%)".formatted(part, whole, text);
    }

    /** A time that may be negative, or may not have been observed. */
    public static String time(@Nullable Long millis) {
        return millis == null ? "not seen" : (millis < 0 ? "-" : "") + Durations.about(Math.abs(millis));
    }

    /** Whether a reader would see the figure as larger than the bound, after both are rounded. */
    public static boolean visiblyPast(long millis, long boundMillis) {
        return millis > boundMillis && !Durations.about(millis).equals(Durations.about(boundMillis));
    }

    /** A figure's field name in words: {@code catchUpMillis} becomes {@code catch up}. */
    public static String name(Figure figure) {
        return figure.name()
                .replaceFirst("Millis$", "")
                .replaceAll("([A-Z])", " $1")
                .toLowerCase(Locale.ROOT);
    }

    /** As in {@code 1.34.3 iptables-nft}. */
    public static String proxy(ProxyInfo proxy) {
        boolean hasBackend = proxy.mode() == ProxyInfo.Mode.iptables && proxy.backend() != null;
        return (proxy.version() == null ? "" : proxy.version() + " ")
                + proxy.mode()
                + (hasBackend ? "-" + proxy.backend() : "");
    }
}
