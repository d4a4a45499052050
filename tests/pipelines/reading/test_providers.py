"""Each provider's layout, with made-up values: a day of 20 °C, 10 °C, 25.4 mm and 5 m/s."""
# ruff: noqa: E501, RUF001

import json
import re
import tomllib

import numpy as np
import pandas as pd
import pytest

from raincheck.models.targets import STANDARD_TARGETS
from raincheck.pipelines.errors import DataRefusedError, SettingsError
from raincheck.pipelines.reading.providers import KEYS, QUANTITIES, general, providers

DAY = [20, 10, 25.4, 5]
NAN = np.nan
GHCN = "STATION,DATE,LATITUDE,LONGITUDE,ELEVATION,NAME,PRCP,PRCP_ATTRIBUTES,TMAX,TMAX_ATTRIBUTES,TMIN,AWND\n"
GSOD = "STATION,DATE,TEMP,WDSP,MXSPD,GUST,MAX,MAX_ATTRIBUTES,MIN,PRCP,PRCP_ATTRIBUTES\n"
ECCC = "Climate ID,Date/Time,Year,Month,Day,Max Temp (°C),Max Temp Flag,Min Temp (°C),Total Rain (mm),Total Precip (mm),Total Precip Flag,Spd of Max Gust (km/h)\n"
BOM = "Product code,Bureau of Meteorology station number,Year,Month,Day,Rainfall amount (millimetres),Period over which rainfall was measured (days),Quality\n"
FRANCE = "NUM_POSTE;NOM_USUEL;AAAAMMJJ;RR;QRR;TN;QTN;HTN;TX;QTX;FFM;QFFM\n"
JMA = "ダウンロードした時刻：2024/02/01 10:00:00\n\n,東京,東京,東京,東京,東京,東京\n年月日,最高気温(℃),最高気温(℃),最低気温(℃),最低気温(℃),降水量の合計(mm),平均風速(m/s)\n,,,,,,\n,,品質情報,,品質情報,,\n"
METEO = "latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation\n52.5,13.4,38.0,3600,Europe/Berlin,CET\n\n"
SMHI = "\ufeff\ufeffStationsnamn;Stationsnummer;Stationsnät\nA;98210;SMHIs stationsnät\n\nParameternamn;Beskrivning;Enhet\n{}\n\nTidsperiod (fr.o.m);Tidsperiod (t.o.m);Latitud (decimalgrader);Longitud (decimalgrader)\n1990-01-01 00:00:00;2000-12-31 23:59:59;58.0;14.0\n2001-01-01 00:00:00;2024-12-31 23:59:59;59.5;18.25\n\n"
SMHI_DAY = "Från Datum Tid (UTC);Till Datum Tid (UTC);Representativt dygn;{};;Tidsutsnitt:\n2024-01-04 18:00:01;2024-01-05 18:00:00;2024-01-05;{};;Data från 3 månader\n;;;;;;;;G = 1"
MIDAS = (
    "Conventions,G,BADC-CSV,1\nlocation,G,51.479,-0.451\n"
    + "long_name,ob_date,Date of observation,1\ntype,ob_date,char\n" * 200
    + "data\n{}\nend data\n"
)
SUMMARY = """      MONTHLY CLIMATOLOGICAL SUMMARY for JAN. 2024

ELEV: 100 ft  LAT: 47-30.00 N  LONG: 122° 15' 00" W

      TEMPERATURE (°F), RAIN  (in), WIND SPEED (mph)

                                      HEAT  COOL        AVG
    MEAN                              DEG   DEG         WIND                 DOM
DAY TEMP  HIGH   TIME   LOW    TIME   DAYS  DAYS  RAIN  SPEED HIGH   TIME    DIR
--------------------------------------------------------------------------------
{}
 6
--------------------------------------------------------------------------------
    59.0  68.0     5    50.0     5     6.0   0.0  1.00  11.2  30.0     5     SW
"""
DLY = "".join(
    f"USC00000001202401{element}{'-9999   ' * 4}{value:>5} {flag}7{'-9999   ' * 26}\n"
    for element, value, flag in [("TMAX", 200, " "), ("TMIN", 100, "I"), ("SNWD", 9, " "), ("PRCP", 254, " ")]
)

FILES = {
    "ghcn": (GHCN + 'X,2024-01-05,1,2,3,"A, B",  254,",,W",  200,",,W",  100,   50', None, DAY),
    "ghcn flag": (GHCN + 'X,2024-01-05,1,2,3,A,254,"T,,W,0700",200,",I,W",100,50', None, [NAN, 10, 25.4, 5]),
    "cdo us": ("STATION,NAME,DATE,AWND,PRCP,TMAX,TMIN\nX,A,2024-01-05,11.18,1.00,68,50", "us", DAY),
    "cdo metric": ("STATION,NAME,DATE,AWND,PRCP,TMAX,TMIN\nX,A,2024-01-05,5.0,25.4,20.0,10.0", "metric", DAY),
    "cdo legacy": ("STATION,STATION_NAME,DATE,PRCP,Quality Flag,TMAX,Quality Flag,TMIN,Quality Flag,AWND\nX,A,20240105,254, ,200,O,100, ,-9999", "tenths", [NAN, 10, 25.4, NAN]),
    "lcd": ("STATION,DATE,HourlyPrecipitation,DailyAverageWindSpeed,DailyMaximumDryBulbTemperature,DailyMinimumDryBulbTemperature,DailyPrecipitation\nX,2024-01-05T01:53:00,0.1,,,,\nX,2024-01-05T23:59:00,,11.18,68,50,1.00", "us", DAY),
    "gsod": (GSOD + "01,2024-01-05,60,9.72,20,999.9,68,*,50,1.00,G", None, DAY),
    "gsod codes": (GSOD + "01,2024-01-05,60,999.9,20,999.9,9999.9,,50,99.99,", None, [NAN, 10, NAN, NAN]),
    "gsod no report": (GSOD + "01,2024-01-05,60,9.72,20,999.9,68,,50,0.00,I", None, [20, 10, NAN, 5]),
    "meteostat": ("date,tavg,tmin,tmax,prcp,wdir,wspd,wpgt\n2024-01-05 00:00:00,15,10,20,25.4,90,18,40", "metric", DAY),
    "open-meteo": (METEO + "time,temperature_2m (°C)\n2024-01-05T00:00,3\n\ntime,temperature_2m_max (°F),temperature_2m_min (°F),precipitation_sum (inch),wind_speed_10m_max (mp/h)\n2024-01-05,68,50,1,11.18", None, DAY),
    "open-meteo unixtime": (METEO + "time,temperature_2m_max (°C)\n1704409200,20", None, [20, NAN, NAN, NAN]),
    "nasa": ("-BEGIN HEADER-\nT2M_MAX  Maximum (F) \nT2M_MIN  Minimum (C)\nPRECTOTCORR  Rain (mm/day)\nWS2M  Wind (m/s)\n-END HEADER-\nYEAR,MO,DY,T2M_MAX,T2M_MIN,PRECTOTCORR,WS2M\n2024,1,5,68,10,25.4,-999", None, [20, 10, 25.4, NAN]),
    "dwd": ("STATIONS_ID;MESS_DATUM;  FX;  FM; RSK;RSKF; TXK; TNK;eor\n  44;20240105; 9; 5; 25.4;6; 20;-999;eor", None, [20, NAN, 25.4, 5]),
    "knmi": ("TX = Maximum, in tenths\n\n# STN,YYYYMMDD,   FG,   TN,   TX,   RH\n\n  260,20240105,   50,   -1,  200,   -1", None, [20, -0.1, 0, 5]),
    "knmi converted": ("STN,YYYYMMDD,TX\n260,20240105,20.5", "metric", [20.5, NAN, NAN, NAN]),
    "ecad": ("STAID, SOUID,    DATE,   TX, Q_TX, RR, Q_RR\n 1, 2,20240105,  200,    0, 254, 1", None, [20, NAN, NAN, NAN]),
    "eccc": (ECCC + "1,2024-01-05,2024,01,05,20,E,10,3,25.4,,18", None, DAY),
    "eccc flags": (ECCC + "1,2024-01-05,2024,01,05,20,,10,3,25.4,A,<31", None, [20, 10, NAN, NAN]),
    "visual crossing": ("name,datetime,tempmax,tempmin,temp,precip,windgust,windspeed\na,2024-01-05,20,10,15,25.4,40,18", "metric", DAY),
    "bom": (BOM + "IDCJAC0009,009021,2024,01,05,25.4,1,N", None, [NAN, NAN, 25.4, NAN]),
    "bom accumulated": (BOM + "IDCJAC0009,009021,2024,01,05,25.4,3,Y", None, [NAN] * 4),
    "bom observations": ('"Daily Weather Observations for January 2024"\n\n,"Date","Minimum temperature (°C)","Maximum temperature (°C)","Rainfall (mm)","Speed of maximum wind gust (km/h)","9am Temperature (°C)"\n,2024-01-5,10,20,25.4,18,12'.encode("cp1252"), None, DAY),
    "meteo-france": (FRANCE + "01014002;A;20240105;25.4;1;10;9;530;20;2;5;0", None, [NAN, 10, 25.4, 5]),
    "meteoswiss": ("station_abbr;reference_timestamp;tre200dx;tre200dn;rka150d0;fu3010d0\nSMA;05.01.2024 00:00;20;10;25.4;18", None, DAY),
    "met eireann": ("Station Name: A\n\ndate,ind,maxtp,ind,mintp,ind,rain,wdsp\n05-jan-2024,0,20,0,10,0,25.4,9.72", None, DAY),
    "aemet": ('[{"fecha": "2024-01-05", "indicativo": "3195", "prec": "Ip", "tmin": "10,0", "tmax": "20,0", "velmedia": "5,0"}]', None, [20, 10, 0, 5]),
    "jma": ((JMA + "2024/1/5,20,8,10,4,25.4,5").encode("cp932"), None, [20, NAN, 25.4, 5]),
    "kma": ("지점,지점명,일시,최저기온(°C),최고기온(°C),일강수량(mm),평균 풍속(m/s)\n108,서울,2024-01-05,10,20,25.4,5".encode("cp949"), None, DAY),
    "chinese": ("日期,最高温度,最低温度,天气\n2024-01-05 周五,20°,10°,晴".encode("gbk"), "metric", [20, 10, NAN, NAN]),
    "wunderground": ("Date,TemperatureHighC,TemperatureAvgC,TemperatureLowC,WindSpeedMaxKMH,WindSpeedAvgKMH,PrecipitationSumCM<br>\n2024-1-5,20,15,10,40,18,2.54\n<br>\n", None, DAY),
    "wunderground table": ("\tTemperature\t\t\tSpeed\t\t\tPrecip. Accum.\nDate\tHigh\tAvg\tLow\tHigh\tAvg\tLow\tSum\n2024-01-05\t68.0 °F\t60 °F\t50.0 °F\t20 mph\t11.18 mph\t0.0 mph\t1.00 in", None, DAY),
    "gsod part of a day": (GSOD + "01,2024-01-05,60,9.72,20,999.9,68,,50,0.20,E", None, [20, 10, NAN, 5]),
    "ghcn by station": ("USC00000001,20240105,TMAX,200,,,7,0700\nUSC00000001,20240105,TMIN,100,,O,7,0700\nUSC00000001,20240105,PRCP,254,,,7,2400\nUSC00000001,20240105,AWND,50,,,W,", None, [20, NAN, 25.4, 5]),
    "ghcn dly": (DLY, None, [20, NAN, 25.4, NAN]),
    "cdo api": (json.dumps({"metadata": {"resultset": {"count": 2}}, "results": [{"date": "2024-01-05T00:00:00", "datatype": name, "station": "GHCND:X", "attributes": flags, "value": value} for name, flags, value in [("TMAX", ",,W,2400", 200), ("TMIN", ",I,W,", 100)]]}), "tenths", [20, NAN, NAN, NAN]),
    "meteostat sources": ("year,month,day,tmin,tmin_source,tmax,tmax_source,prcp,prcp_source,wspd,wspd_source\n2024,1,5,10,dwd_daily,20,metar,25.4,metno_forecast,18,isd_lite dwd_mosmix", "metric", [20, 10, NAN, NAN]),
    "campbell daily": ('"TOA5","site"\n"TIMESTAMP","AirTF_Avg","AirTF_Max","AirTF_Min","WS_ms_S_WVT","Rain_in_Tot"\n"TS","","","","",""\n"","Avg","Max","Min","WVc","Tot"\n"2024-01-06 00:00:00",59,68,50,5,1', None, DAY),
    "monthly summary": (SUMMARY.format(" 5  59.0  68.0   2:10p  50.0   6:00a   6.0   0.0  1.00  11.18 30.0   1:00p   SW"), None, DAY),
    "monthly summary with blanks": (SUMMARY.format(" 5  59.0  68.0   2:10p                 6.0   0.0  1.00"), None, [20, NAN, 25.4, NAN]),
    "smhi": (SMHI.format("Lufttemperatur;max, 1 gång per dygn;degree celsius\nLufttemperatur;min, 1 gång per dygn;degree celsius") + SMHI_DAY.format("Lufttemperatur;Kvalitet;Lufttemperatur;Kvalitet", "20;Y;10;R"), None, [20, NAN, NAN, NAN]),
    "smhi rain": (SMHI.format("Nederbördsmängd;summa 1 dygn, 1 gång/dygn, kl 06;millimeter") + SMHI_DAY.format("Nederbördsmängd;Kvalitet", "25.4;G"), None, [NAN, NAN, 25.4, NAN]),
    "fmi": ("Year,m,d,Time,Time zone,Precipitation amount (mm),Ground minimum temperature (degC),Maximum temperature (degC),Minimum temperature (degC)\n2024,1,5,00:00,UTC,-1,,20,-1\n2024,1,5,06:00,UTC,,-4,,", None, [20, -1, 0, NAN]),
    "fmi in finnish": ("Havaintoasema,Vuosi,Kuukausi,Päivä,Aika [Paikallinen aika],Ylin lämpötila [°C],Alin lämpötila [°C],Sademäärä [mm]\nA,2024,1,5,02:00,20,10,25.4", None, [20, 10, 25.4, NAN]),
    "met norway": ("Navn;Stasjon;Tid(norsk normaltid);Maksimumstemperatur (døgn);Minimumstemperatur (døgn);Nedbør (døgn);Middel av middelvind (døgn)\nA;SN1;05.01.2024;20;10;25,4;5\nData er gyldig per 01.02.2024 (CC BY 4.0);;;;;;", None, DAY),
    "inmet": ("Codigo Estacao: A001\nData Inicial: 2024-01-05\n\nData Medicao;PRECIPITACAO TOTAL, DIARIO (AUT)(mm);TEMPERATURA MAXIMA, DIARIA (AUT)(°C);TEMPERATURA MINIMA, DIARIA (AUT)(°C);VENTO, VELOCIDADE MEDIA DIARIA (AUT)(m/s);\n2024-01-05;25,4;20;10;5;", None, DAY),
    "midas rain": (MIDAS.format("ob_date,id,version_num,ob_day_cnt,src_id,prcp_amt\n2024-01-05 00:00:00,1,0,1,708,254\n2024-01-05 00:00:00,1,1,1,708,25.4"), None, [NAN, NAN, 25.4, NAN]),
    "midas temperature": (MIDAS.format("ob_end_time,ob_hour_count,version_num,src_id,max_air_temp,min_air_temp\n2024-01-04 21:00:00,12,1,708,NA,10\n2024-01-05 09:00:00,12,1,708,25,11\n2024-01-05 21:00:00,12,1,708,19,5\n2024-01-06 09:00:00,12,1,708,20,NA"), None, [20, 10, NAN, NAN]),
    "visual crossing forecast": ("name,datetime,tempmax,precip,source\na,2024-01-05,20,25.4,fcst", "metric", [NAN] * 4),
    "geosphere": ("time,station,rr,tlmax,tlmin,vv_mittel\n2024-01-05T00:00+00:00,105,-1.0,20,10,5", None, [20, 10, 0, 5]),
    "wind run": ("Date,Wind (km/day)\n2024-01-05,432", None, [NAN, NAN, NAN, 5]),
    "iowa mesonet": ("station,day,max_temp_f,min_temp_f,precip_in,avg_wind_speed_kts\nX,2024-01-05,68,50,1,9.72", None, DAY),
}  # fmt: skip


def every_hour(header, row):
    return header + "\n" + "\n".join(row(hour, 10 + 10 * (hour == 14), 25.4 * (hour == 3)) for hour in range(24))


def hour_ending(hour):
    return pd.Timestamp("2024-01-05") + pd.Timedelta(hours=hour + 1)


DAVIS = every_hour(
    "\t\tTemp\tHi\tLow\tWind\tHi\t\tRain\tIn \nDate\tTime\tOut\tTemp\tTemp\tSpeed\tSpeed\tRain\tRate\tTemp",
    lambda h, t, r: f"1/05/24\t{h % 12 or 12}:30 {'ap'[h // 12]}\t11\t{t}\t{t}\t18\t40\t{r}\t99\t25",
)
FILES |= {
    "weatherlink": (every_hour("Date & Time,Inside Temp - °C,Temp - °C,High Temp - °C,Low Temp - °C,Avg Wind Speed - km/h,High Wind Speed - km/h,Rain - mm,Rain Rate - mm/h", lambda h, t, r: f"2024-01-05 {h}:00,25,11,{t},{t},18,40,{r},99"), None, DAY),
    "ecowitt": (every_hour("Time,Indoor Temperature(℃),Outdoor Temperature(℃),Wind(m/s),Gust(m/s),Hourly Rain(mm),Daily Rain(mm),Yearly Rain(mm)", lambda h, t, r: f"2024/1/5 {h}:00,25,{t},5,9,{r},{25.4 * (h >= 3)},300"), None, DAY),
    "campbell": (every_hour('"TOA5","site","CR1000"\n"TIMESTAMP","RECORD","AirTC_Avg","WS_ms_Avg","Rain_mm_Tot"\n"TS","RN","Deg C","meters/second","mm"\n"","","Avg","Avg","Tot"', lambda h, t, r: f'"{hour_ending(h)}",{h},{t},5,{r}'), None, DAY),
    "knmi hourly": (every_hour("# STN,YYYYMMDD,HH,FH,T,RH", lambda h, t, r: f"260,20240105,{h + 1},50,{t * 10},{r * 10:.0f}"), None, DAY),
    "dwd hourly": (every_hour("STATIONS_ID;MESS_DATUM;TT_TU;R1;F", lambda h, t, r: f"44;20240105{h:02};{t};{r};5"), None, DAY),
    "weewx": (every_hour("dateTime,usUnits,inTemp,outTemp,highOutTemp,windSpeed,rainRate,rain", lambda h, t, r: f"{hour_ending(h).timestamp():.0f},{16 + h % 2},25,{t},,{(18, 5)[h % 2]},9,{r * (0.1, 1)[h % 2]}"), None, DAY),
    "weewx in cm": (every_hour("dateTime,usUnits,outTemp,windSpeed,rain", lambda h, t, r: f"{hour_ending(h).timestamp():.0f},16,{t},18,{r / 10}"), None, DAY),
    "ecowitt in german": (every_hour("Zeit,Temperatur Innen(℃),Temperatur Aussen(℃),Wind(km/h),Regen/Stunde(mm),Regen/Tag(mm),Regen/Jahre(mm)", lambda h, t, r: f"2024/1/5 {h}:00,25,{t},18,{r},{25.4 * (h >= 3)},300"), None, DAY),
    "hoboware": (every_hour('"Plot Title: a"\n"#","Date Time, GMT-05:00","Temp, °F (LGR S/N: 1, SEN S/N: 2)","Rain, mm (LGR S/N: 1, SEN S/N: 3)","Wind Speed, m/s (LGR S/N: 1, SEN S/N: 4)"', lambda h, t, r: f"{h},2024-01-05 {h}:00:00,{t * 1.8 + 32},{r},5"), None, DAY),
    "inmet hourly": (every_hour("CODIGO (WMO):;A001\nData;Hora UTC;PRECIPITAÇÃO TOTAL, HORÁRIO (mm);TEMPERATURA DO AR - BULBO SECO, HORARIA (°C);TEMPERATURA MÁXIMA NA HORA ANT. (AUT) (°C);TEMPERATURA MÍNIMA NA HORA ANT. (AUT) (°C);VENTO, VELOCIDADE HORARIA (m/s);", lambda h, t, r: f"{hour_ending(h):%Y/%m/%d;%H%M} UTC;{r};11;{t};{t};{-9999 if h == 7 else 5};").encode("latin1"), None, DAY),
    "cocorahs": ("ObservationDate,ObservationTime,EntryDateTime,StationNumber,Latitude,Longitude,TotalPrecipAmt,NewSnowDepth,DateTimeStamp\n2024-01-05, 07:00 AM, 2024-01-06 08:45 PM, XX-1, 40.5, -105.1, 1.00, NA, 2024-01-07 01:45 AM\n", "us", [NAN, NAN, 25.4, NAN]),
    "iem reports": (every_hour("#DEBUG: Format Typ    -> comma\nstation,valid,tmpf,dwpf,relh,sknt,p01i,gust", lambda h, t, r: f"XXX,2024-01-05 {h:02}:53,{t * 1.8 + 32},40,60,9.72,0.01,M"), None, [20, 10, NAN, 5]),
    "synoptic": (every_hour("# STATION: X\nStation_ID,Date_Time,air_temp_set_1,wind_speed_set_1,precip_accum_one_hour_set_1,precip_accum_set_1\n,,Fahrenheit,Miles/hour,Inches,Inches", lambda h, t, r: f"X,01/05/2024 {h:02}:50 MST,{t * 1.8 + 32},11.185,9,{30 + (h >= 3)}"), None, DAY),
    "meter": (every_hour("z6-1,Port 1,Port 1,Port 1,Port 2\n# Records: 24,ATMOS 41,ATMOS 41,ATMOS 41,TEROS 12\nTimestamps, mm Precipitation, m/s Wind Speed, °C Air Temperature, °C Soil Temperature", lambda h, t, r: f"2024-01-05 {h:02}:30,{r},5,{t},4"), None, DAY),
    "smhi in capitals": (SMHI.format("Lufttemperatur;min, 1 gång per dygn;celsius\nLufttemperatur;max, 1 gång per dygn;celsius") + SMHI_DAY.format("LUFTTEMPERATUR;KVALITET;LUFTTEMPERATUR;KVALITET", "10;G;20;G"), None, [20, 10, NAN, NAN]),
    "smhi hourly": (every_hour(SMHI.format("Lufttemperatur;momentanvärde, 1 gång/tim;celsius") + "Datum;Tid (UTC);Lufttemperatur;Kvalitet;;Tidsutsnitt:", lambda h, t, r: f"2024-01-05;{h:02}:00:00;{t};G" + ";;Kod; 3" * (h < 2)), None, [20, 10, NAN, NAN]),
    "midas hourly": (MIDAS.format(every_hour("ob_time,version_num,src_id,wind_speed_unit_id,wind_speed,air_temperature", lambda h, t, r: f"{hour_ending(h)},1,708,4,9.72,{t}")), None, [20, 10, NAN, 5]),
    "nasa hourly": (every_hour("T2M  Temperature (C)\nPRECTOTCORR  Precipitation Corrected (mm/hour)\nYEAR,MO,DY,HR,T2M,PRECTOTCORR", lambda h, t, r: f"2024,1,5,{h},{t},{r}"), None, [20, 10, 25.4, NAN]),
    "nasa hourly per day": (every_hour("T2M  Temperature (C)\nPRECTOTCORR  Precipitation Corrected (mm/day)\nYEAR,MO,DY,HR,T2M,PRECTOTCORR", lambda h, t, r: f"2024,1,5,{h},{t},{24 * r}"), None, [20, 10, 25.4, NAN]),
    "meteoswiss hourly": (every_hour("station_abbr;reference_timestamp;tre200h0;rre150h0;fkl010h0", lambda h, t, r: f"SMA;05.01.2024 {h:02}:00;{t};{r};5"), None, DAY),
    "met eireann hourly": (every_hour("date,ind,rain,ind,temp,ind,wetb,ind,wdsp", lambda h, t, r: f"05-jan-2024 {h:02}:00,0,{r},0,{t},0,1,2,9.72"), None, DAY),
    "jena": (every_hour("Date Time,T (degC),Tpot (K),wv (m/s),max. wv (m/s),rain (mm),raining (s)", lambda h, t, r: f"05.01.2024 {h:02}:00:00,{t},290,5,9,{r},600"), None, DAY),
}  # fmt: skip


def the_day(reading):
    (row,) = reading.record.reindex(columns=["date", *STANDARD_TARGETS]).itertuples(index=False)
    assert str(row.date) == "2024-01-05 00:00:00"
    return list(row[1:])


@pytest.mark.parametrize(("content", "units", "expected"), FILES.values(), ids=FILES)
def test_layout(read, content, units, expected):
    assert the_day(read(content, units=units)) == pytest.approx(expected, abs=0.01, nan_ok=True)
    if units:
        with pytest.raises(DataRefusedError, match="--units"):
            read(content)
    else:  # the option is only for files that don't state theirs
        assert the_day(read(content, units="us")) == pytest.approx(expected, abs=0.01, nan_ok=True)


def test_a_file_whose_known_columns_are_empty_is_refused_by_their_names(read):
    with pytest.raises(DataRefusedError, match='no value in "Gust \\(kn\\)"'):
        read(every_hour("time,xyz,Gust (kn)", lambda h, t, r: f"2024-01-05 {h:02}:00,{t},M"))


def test_davis_metric_wind_must_be_named(read):
    with pytest.raises(DataRefusedError, match="km/h or knots"):
        read(DAVIS, units="metric", date_order="mdy")
    wind = {"wind": {"header": "Wind Speed", "unit": "km/h"}}
    assert the_day(read(DAVIS, units="metric", date_order="mdy", columns=wind)) == pytest.approx(DAY)


@pytest.mark.parametrize(
    ("layout", "hours"), [("bom", "09:00 local time on their date"), ("dwd", "06:00 UTC on the next"), ("meteo-france", "06:00 UTC on the next"), ("midas temperature", "09:00")]
)  # fmt: skip
def test_the_end_of_a_providers_day_is_noted(read, layout, hours):
    assert hours in " ".join(read(FILES[layout][0]).notes)


def test_hourly_rows_make_calendar_days_whatever_the_providers_own(read):
    assert "06:00" not in " ".join(read(FILES["dwd hourly"][0]).notes)


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ("ghcn", {"X": (1, 2)}), ("open-meteo", {"station": (52.5, 13.4)}), ("smhi", {"98210": (59.5, 18.25)}),
        ("midas rain", {"708": (51.479, -0.451)}), ("monthly summary", {"station": (47.5, -122.25)}), ("dwd", {}),
    ],
)  # fmt: skip
def test_coordinates_are_found_and_stay_out_of_the_record(read, layout, expected):
    reading = read(FILES[layout][0])
    assert {station: (place.latitude, place.longitude) for station, place in reading.coordinates.items()} == expected
    assert set(reading.record) <= {"station", "date", *QUANTITIES}


@pytest.mark.parametrize(("layout", "system", "written"), [("gsod", "us", 68), ("ghcn", "metric", 200), ("eccc", "metric", 20)])  # fmt: skip
def test_a_value_goes_back_to_the_files_unit(read, layout, system, written):
    reading = read(FILES[layout][0])
    assert reading.unit_system == system
    assert reading.columns[0].as_in_file(reading.record["temp_max"].to_numpy()).tolist() == [written]


def test_descriptions_are_well_formed():
    for provider in (general(), *providers()):
        assert provider.signature or provider is general()
        assert set(provider.columns) <= {*KEYS, *QUANTITIES}
        assert all(re.compile(name.header) for names in provider.columns.values() for name in names)


def test_a_gust_above_a_threshold_is_no_default_target(read):
    reading = read(FILES["eccc"][0])
    assert reading.default_targets == STANDARD_TARGETS[:3]
    assert "gust" in next(column.note for column in reading.columns if column.name == "wind")


def test_provider_flags_are_listed(read):
    (flag,) = read(FILES["ghcn flag"][0]).flagged.itertuples()
    assert (flag.station, flag.column, flag.value) == ("X", "temp_max", 20)
    assert "provider" in flag.reason


@pytest.mark.parametrize(("values", "system"), [("68,0.07", "us"), ("20.5,3.2", "metric"), ("205,32", "tenths")])
def test_unstated_units_are_asked_for_with_a_suggestion(read, values, system):
    with pytest.raises(DataRefusedError, match=f"suggest --units {system}"):
        read(f"date,tmax,rain\n2024-01-05,{values}")


def test_a_unit_that_only_our_name_gives_is_marked(read):
    columns = read("date,temp_max (°C),precipitation\n2024-01-05,20,1").columns
    assert [column.assumed for column in columns] == [False, True]


def test_our_names_mean_our_units_unless_the_option_is_given(read):
    assert read("date,temp_max\n2024-01-05,68").record["temp_max"].item() == 68
    assert read("date,temp_max\n2024-01-05,68", units="us").record["temp_max"].item() == 20


@pytest.mark.parametrize(
    ("content", "settings", "cause"),
    [
        ("date,temp_max (°F),precipitation\n2024-01-05,68,1", {}, 'units of "precipitation"'),
        ("Rain in inches\ndate,precipitation\n2024-01-05,1", {}, "--units"),
        ("date,wind (Bft)\n2024-01-05,4", {"units": "metric"}, "Bft"),
        ("date,Wind Speed\n2024-01-05,18", {"units": "metric"}, "km/h or knots"),
        (every_hour("time,t2m", lambda h, t, r: f"2024-01-05 {h}:00,{t + 273}"), {"units": "metric"}, "impossible"),
        ("date,tmax\n2024-01-05,20.5", {"units": "tenths"}, "not in tenths"),
        ("date,temp_max,Temp Max\n2024-01-05,20,21", {}, "may both be temp_max"),
        ("issued,date,temp_max\n2024-01-04,2024-01-05,20", {}, "not observations"),
    ],
)
def test_doubtful_columns_are_refused(read, content, settings, cause):
    with pytest.raises(DataRefusedError, match=cause):
        read(content, **settings)


def test_the_refusal_prints_a_table_that_works(read):
    content = "Quand;Chaud;Froid;Eau;Souffle\n2024-01-05;20;10;25,4;5"
    with pytest.raises(DataRefusedError, match='"Quand", "Chaud"') as refusal:
        read(content)
    table = str(refusal.value).split("\n\n")[-1]
    for header in ("Chaud", "Froid", "Eau", "Souffle"):
        table = table.replace("HEADER", header, 1)
    assert the_day(read(content, **tomllib.loads(table))) == DAY


def test_named_columns(read):
    content = "date,temp_max,wind,Boden\n2024-01-05,20,5,7\n2024-01-06,20,5,88"
    record = read(content, columns={"soil": {"header": "boden", "missing": [88]}, "wind": ""}).record
    assert list(record) == ["station", "date", "temp_max", "soil"]
    assert record["soil"].tolist() == pytest.approx([7, NAN], nan_ok=True)
    with pytest.raises(SettingsError, match='no column is headed "Hi"'):
        read(content, columns={"temp_max": "Hi"})
    with pytest.raises(SettingsError, match="not one of"):
        read(content, columns={"temp_max": {"header": "Boden", "unit": "mm"}})


def test_other_measurements_stay_but_ids_and_places_do_not(read):
    content = ",station,date,temp_max,Soil Temp (°F),rain_mm,lat,elevation,year,sensor_id,temp_max_flag,sky\n"
    reading = read(content + "0,a,2024-01-05,20,50,,1,2,2024,7,0,clear")
    assert reading.record.iloc[0, 2:].dropna().to_dict() == {"temp_max": 20, "soil_temp": 50}
