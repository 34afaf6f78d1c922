package dev.flushpoint.cli.view;

import java.util.Locale;

/** A chart that is being drawn. Its width is that of the page, and row labels stand left of {@link #LEFT}. */
final class Svg {
    static final int WIDTH = 960;
    static final int LEFT = 250;

    private final StringBuilder elements = new StringBuilder();

    @SuppressWarnings("AnnotateFormatMethod") // The plugin does not ship Error Prone's annotations.
    void add(String form, Object... values) {
        elements.append(String.format(Locale.ROOT, form, values));
    }

    void text(double x, int y, String anchor, String words) {
        add("<text x=\"%.1f\" y=\"%d\" text-anchor=\"%s\">%s</text>", x, y, anchor, HtmlReport.escape(words));
    }

    void line(String style, double x1, int y1, double x2, int y2) {
        add("<line class=\"%s\" x1=\"%.1f\" y1=\"%d\" x2=\"%.1f\" y2=\"%d\"/>", style, x1, y1, x2, y2);
    }

    void bar(String style, double from, double until, int y, int height) {
        add(
                "<rect class=\"%s\" x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\"/>",
                style, from, y, until - from, height);
    }

    String finish(int height, String label) {
        return "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">%s</svg>"
                .formatted(WIDTH, height, label, elements);
    }
}
