//! Stretches of time that come round, such as `Mon-Thu 09:00-17:00`, or that do not, such as `2030-12-20..2031-01-04`.

use serde::{Deserialize, Serialize};

const DAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const MINUTES_OF_A_DAY: u16 = 24 * 60;

/// A year, a month and a day.
type Date = (u16, u8, u8);

/// A time on the team's own clock.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub date: Date,
    /// From Monday, which is 0.
    pub weekday: u8,
    /// Since midnight.
    pub minute: u16,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Hours {
    /// As it was written.
    pub text: String,
    /// A bit for each day of the week.
    days: Option<u8>,
    /// The end is not included. One before the start lies in the next day.
    minutes: Option<(u16, u16)>,
    /// Both are included.
    dates: Option<(Date, Date)>,
}

impl Hours {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut hours = Self { text: text.to_owned(), ..Self::default() };
        let mut take = |word: &str| match word {
            _ if word.contains(':') => hours.minutes.replace(minutes(word)?).is_none().then_some(()),
            _ if word.starts_with(char::is_numeric) => hours.dates.replace(dates(word)?).is_none().then_some(()),
            _ => hours.days.replace(days(word)?).is_none().then_some(()),
        };
        if text.trim().is_empty() || !text.replace(", ", ",").split_whitespace().all(|word| take(word).is_some()) {
            return Err(format!(
                "cannot read the hours `{text}`; write them like `Fri`, `Mon-Thu 09:00-17:00` or `2030-12-20..2031-01-04`"
            ));
        }
        Ok(hours)
    }

    pub fn include(&self, now: Moment) -> bool {
        let (start, end) = self.minutes.unwrap_or((0, MINUTES_OF_A_DAY));
        let is_on = |weekday: u8| self.days.is_none_or(|days| days >> weekday & 1 == 1);
        let began_today = is_on(now.weekday) && now.minute >= start && (now.minute < end || end < start);
        let began_yesterday = end < start && now.minute < end && is_on((now.weekday + 6) % 7);
        (began_today || began_yesterday) && self.dates.is_none_or(|(first, last)| (first..=last).contains(&now.date))
    }
}

fn days(word: &str) -> Option<u8> {
    let day = |name: &str| DAYS.iter().position(|day| name.len() >= 3 && day.starts_with(&name.to_ascii_lowercase()));
    word.split(',').try_fold(0, |bits, range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last) = (day(first)?, day(last)?);
        Some((0..=(last + 7 - first) % 7).fold(bits, |bits, offset| bits | 1 << ((first + offset) % 7)))
    })
}

fn minutes(word: &str) -> Option<(u16, u16)> {
    let minute = |time: &str| {
        let (hour, minute) = time.split_once(':')?;
        let (hour, minute) = (hour.parse::<u8>().ok()?, minute.parse::<u8>().ok().filter(|minute| *minute < 60)?);
        Some(u16::from(hour) * 60 + u16::from(minute)).filter(|minute| *minute <= MINUTES_OF_A_DAY)
    };
    let (start, end) = word.split_once('-')?;
    Some((minute(start)?, minute(end)?)).filter(|(start, end)| start != end)
}

fn dates(word: &str) -> Option<(Date, Date)> {
    let date = |text: &str| {
        let [year, month, day] = text.split('-').collect::<Vec<_>>()[..] else { return None };
        let date: Date = (year.parse().ok()?, month.parse().ok()?, day.parse().ok()?);
        (year.len() == 4 && (1..=12).contains(&date.1) && (1..=31).contains(&date.2)).then_some(date)
    };
    let (first, last) = word.split_once("..").unwrap_or((word, word));
    Some((date(first)?, date(last)?)).filter(|(first, last)| first <= last)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hours_include_their_start_and_not_their_end() {
        // 7 January 2030 is a Monday.
        for (text, day, hour, is_in) in [
            ("Fri", 11, 0, true),
            ("friday", 12, 0, false),
            ("Sat-Mon", 7, 9, true),
            ("Sat, Sun", 7, 9, false),
            ("Mon-Thu 09:00-17:00", 7, 9, true),
            ("Mon-Thu 09:00-17:00", 7, 17, false),
            ("Sun 22:00-02:00", 7, 1, true),
            ("Sun 22:00-02:00", 13, 1, false),
            ("2029-12-20..2030-01-07", 7, 23, true),
            ("2029-12-20..2030-01-07", 8, 0, false),
        ] {
            let now = Moment { date: (2030, 1, day), weekday: day % 7, minute: hour * 60 };
            assert_eq!(Hours::parse(text).unwrap().include(now), is_in, "{text} on day {day} at {hour}");
        }
    }

    #[test]
    fn mistaken_hours_are_refused() {
        for text in ["", "Fry", "Mon Tue", "9-17", "09:00", "09:00-25:00", "2030-13-01", "2031-01-01..2030-01-01"] {
            assert!(Hours::parse(text).is_err(), "{text}");
        }
    }
}
